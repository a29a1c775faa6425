/** How a spec differs from the cluster, by the traits in the mapping. */
import { asChanges, compare, type Difference } from '../../../sdk/compare.ts';
import { diff, type Change, type ExistingInput, type Wanted } from '../../../sdk/core.ts';
import { CLUSTER, DEFAULT_TRAITS } from '../mapping.ts';
import type { Spec } from '../spec/spec.ts';
import { mergeGroups } from '../spec/workers.ts';
import type { Hopsworks } from '../types.ts';

/** Changes to fields that only a new cluster can have. */
export function replacingChanges(wanted: Wanted<Hopsworks>, current: Spec): Change[] {
  return asChanges(differences(wanted, current).filter(({ effect }) => effect === 'replace'));
}

/** Changes to everything that can change in place, except the version and the registry. */
export function settingChanges(input: ExistingInput<Hopsworks>): Change[] {
  const { spec, previous = spec, power, observed } = input;
  // A cluster that stays stopped has no workers to compare. What changes is what the next start will bring.
  const { workers, autoscale } = power === 'stopped' ? previous : observed.spec;
  const settings = differences(input, { ...observed.spec, workers, autoscale }).filter(
    // Adding or removing a node is a replacement, and no change of its type.
    ({ effect, from, to }) => effect === 'in-place' || (effect === 'restart' && from && to),
  );
  return [
    ...asChanges(settings, [], { byItem: true }),
    ...diff(previous.update_state, spec.update_state, () => 'in-place', ['update_state']),
  ];
}

function differences({ name, spec, previous }: Wanted<Hopsworks>, current: Spec): Difference[] {
  const normalized = ({ workers, rondb, ...rest }: Spec): Spec => ({
    ...rest,
    name: rest.name ?? name,
    workers: mergeGroups(workers),
    rondb: { ...rondb, api_nodes: rondb.api_nodes?.count ? rondb.api_nodes : undefined },
  });
  const sides = {
    observed: normalized(current),
    wanted: normalized(spec),
    previous: previous && normalized(previous),
  };
  return compare(CLUSTER, sides, DEFAULT_TRAITS).differences;
}
