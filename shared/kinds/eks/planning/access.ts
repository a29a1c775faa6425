/** Access entries and pod identity associations, under `manage: all`. */
import type { PlanInput } from '../../../sdk/core.ts';
import { compact } from '../../../sdk/steps.ts';
import { associationName, type PodIdentity } from '../api/schemas.ts';
import { ACCESS_ENTRY, compareWith, POD_IDENTITY } from '../mappings.ts';
import { identityName } from '../spec/parts.ts';
import type { Eks, Facts } from '../types.ts';
import { changesUnder, joined, NO_WORK, refuse, step, type Work } from './work.ts';

export function planAccessEntries({ spec, observed }: PlanInput<Eks>): Work {
  const all = (spec.access_entries ?? []).map((wanted): Work => {
    const name = wanted.principal_arn;
    const path = `access_entries[${name}]`;
    const entry = observed?.facts.accessEntries.find(({ principalArn }) => principalArn === name);
    const set = step(
      'setAccessEntry',
      name,
      `${entry ? 'Change the access of' : 'Give access to'} ${name}`,
      name,
    );
    if (!entry) return { steps: [set], changes: [{ path, to: wanted, effect: 'in-place' }] };
    const { differences } = compareWith(ACCESS_ENTRY, entry, wanted, undefined);
    if (differences.length === 0) return NO_WORK;
    const removal =
      differences.some(({ effect }) => effect === 'recreate') &&
      step('removeAccessEntry', name, `Delete the access entry of ${name}, as its type changes`, { name });
    return {
      steps: compact([removal && { ...removal, disruptive: true }, set]),
      changes: changesUnder(path, differences),
    };
  });
  return joined(all);
}

export function planPodIdentities({ spec, observed }: PlanInput<Eks>): Work {
  const all = (spec.pod_identity_associations ?? []).map((wanted): Work => {
    const name = identityName(wanted);
    const path = `pod_identity_associations[${name}]`;
    const found = observed && podIdentityNamed(observed.facts, name);
    const steps = [step('setPodIdentity', name, `Set the role of service account ${name}`, name)];
    if (!found) return { steps, changes: [{ path, to: wanted, effect: 'in-place' }] };
    if (found.ownerArn)
      refuse(
        `The association of ${name} belongs to ${found.ownerArn}. Set it in that add-on's pod_identity_association.`,
      );
    const { differences } = compareWith(POD_IDENTITY, found, wanted, undefined);
    return differences.length === 0 ? NO_WORK : { steps, changes: changesUnder(path, differences) };
  });
  return joined(all);
}

export function podIdentityNamed({ podIdentities }: Facts, name: string): PodIdentity | undefined {
  return podIdentities.find((each) => associationName(each) === name);
}
