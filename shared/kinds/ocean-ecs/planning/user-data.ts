/** User data has two spellings in a manifest, and Spot may return a mask instead of either. */
import { digestOf, valueAt, type Wanted } from '../../../sdk/core.ts';
import { toWire } from '../../../sdk/mapping.ts';
import { CLUSTER } from '../mapping.ts';
import { USER_DATA_MASK } from '../spec/launch.ts';
import type { Spec } from '../spec/spec.ts';
import type { Ocean } from '../types.ts';

type UserData = Pick<Spec, 'user_data' | 'user_data_base64'>;

/** Stands for user data that Spot will not show, and that is not the manifest's. */
export const HIDDEN_USER_DATA = '(hidden by Spot)';

/** Salted with the marker, as the user data may hold secrets. */
export function userDataDigest({ marker, spec }: Wanted<Ocean>): string {
  return digestOf([marker, encodedIn(toWire(CLUSTER, spec)) ?? null]);
}

export function encodedIn(wire: unknown): unknown {
  return valueAt(wire, ['compute', 'launchSpecification', 'userData']);
}

/** The cluster's user data in one spelling. `read` has it in every spelling that fits. */
export function currentUserData(wanted: Wanted<Ocean>, read: UserData): UserData {
  const { spec, previous = spec, state } = wanted;
  if (read.user_data_base64 === encodedIn(toWire(CLUSTER, spec))) return only(spec);
  if (read.user_data_base64 === USER_DATA_MASK) {
    // We never sent any, so all we know is what the imported manifest said.
    if (state.userDataDigest === undefined) return only(previous);
    return state.userDataDigest === userDataDigest(wanted)
      ? only(spec)
      : only({ user_data: HIDDEN_USER_DATA });
  }
  // The spelling that was applied is the one in which the engine can recognise a secret.
  const asText = read.user_data !== undefined && previous.user_data_base64 === undefined;
  return only(asText ? { user_data: read.user_data } : { user_data_base64: read.user_data_base64 });
}

function only({ user_data, user_data_base64 }: UserData): UserData {
  return { user_data, user_data_base64 };
}

/** Terraform takes encoded text in `user_data`. Here it is encoded twice, and instances never join ECS. */
export function userDataNotes({ user_data = '' }: Spec): string[] {
  const isEncoded =
    /^[\w+/=\s]+$/.test(user_data) && Buffer.from(user_data, 'base64').includes('ECS_CLUSTER');
  if (!isEncoded) return [];
  return [
    'user_data looks like base64, and will be encoded again. If it is encoded already, call it user_data_base64.',
  ];
}
