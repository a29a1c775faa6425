/** What the instances run. Spot does not say, so it is the launch specification that was last rolled out whole. */
import type { Wanted } from '../../../sdk/core.ts';
import type { Cluster } from '../api/responses.ts';
import type { Spec } from '../spec/spec.ts';
import type { State, Ocean } from '../types.ts';
import { currentSpec, isIn, withPart } from './differences.ts';
import { HIDDEN_USER_DATA } from './user-data.ts';

type Unrolled = NonNullable<State['unrolled']>;

/** What to save before a change that is not complete until a roll has followed it. */
export function unrolledAfter(wanted: Wanted<Ocean>, cluster: Cluster, sentImage?: unknown): Unrolled {
  // Free text may hold a secret from before a rotation, which the engine cannot recognise.
  const launch = Object.entries(lastRolledOut(wanted, cluster)).filter(
    ([name, value]) => value !== undefined && isIn('launch', [name]) && !/^(user_data|tags)/.test(name),
  );
  const images = [...(wanted.state.unrolled?.sentImages ?? []), imageOf(cluster), sentImage];
  return {
    launch: Object.fromEntries(launch),
    sentImages: [...new Set(images.filter((image) => typeof image === 'string'))],
  };
}

export function lastRolledOut(wanted: Wanted<Ocean>, cluster: Cluster): Spec {
  const { previous = wanted.spec, state } = wanted;
  const { unrolled } = state;
  const userData = { user_data: previous.user_data, user_data_base64: previous.user_data_base64 };
  // Earlier releases did not save what ran before the roll that is owed.
  if (state.rollOwed && !unrolled) return previous;

  const current = currentSpec({ ...wanted, spec: previous, previous }, cluster);
  const image = imageOf(cluster) ?? previous.image_id;
  // Any other image means that someone else has upgraded the cluster since.
  if (unrolled?.sentImages.includes(image)) {
    return withPart(current, 'launch', { ...unrolled.launch, ...userData, tags: previous.tags } as Spec);
  }
  return { ...current, image_id: image, ...(current.user_data === HIDDEN_USER_DATA && userData) };
}

function imageOf({ compute }: Cluster): string | undefined {
  return compute.launchSpecification.imageId ?? undefined;
}
