import type { Change, DriverPlan, ExistingInput, PlanInput } from '../../../sdk/core.ts';
import { compact, inPhase } from '../../../sdk/steps.ts';
import { wantedName } from '../ownership.ts';
import { previousSettings } from '../parts.ts';
import { CLUSTER_NAME } from '../spec/spec.ts';
import type { Eks } from '../types.ts';
import { planAccessEntries, planPodIdentities } from './access.ts';
import { planAddons } from './addons.ts';
import { planCluster } from './cluster.ts';
import { planRemovals } from './delete.ts';
import { planNodeGroups } from './node-groups.ts';
import { importNotes, ownershipNotes, SWAP_NOTE } from './notes.ts';
import { assertCreatable } from './obstacles.ts';
import { leftToRollBack } from './rollback.ts';
import { planUpgrade } from './upgrade.ts';
import { joined, NO_WORK, refuse, step, type Work } from './work.ts';

export function plan(input: PlanInput<Eks>): DriverPlan {
  const { observed } = input;
  if (!observed) return planCreation(input);
  const existing = { ...input, observed };
  if (input.isRollingBack) return { steps: [], changes: leftToRollBack(existing) };

  const { spec, name } = input;
  const { cluster } = observed.facts;
  if (cluster.status === 'DELETING') refuse('The cluster is being deleted. Apply again once it is gone.');
  const replacement = replacingChanges(existing);
  if (replacement.length > 0) return { steps: [], changes: replacement };

  const upgrade = planUpgrade(existing);
  const settings = spec.manage === 'all' ? planSettings(existing) : NO_WORK;
  const swapsNodes = settings.steps.some(
    ({ action }) => action === 'createNodeGroup' || action === 'removeNodeGroup',
  );
  return {
    steps: [...upgrade.steps, ...inPhase('configure', settings.steps)],
    changes: [...upgrade.changes, ...settings.changes],
    pins: spec.manage === 'all' && cluster.name !== name ? { name: cluster.name } : undefined,
    notes: [
      ...(upgrade.notes ?? []),
      ...(swapsNodes && upgrade.steps.length > 0 ? [SWAP_NOTE] : []),
      ...ownershipNotes(existing),
    ],
    importNotes: importNotes(existing),
    onCancel: upgrade.onCancel,
  };
}

function planCreation(input: PlanInput<Eks>): DriverPlan {
  const name = wantedName(input);
  if (input.spec.manage === 'versions')
    refuse(
      input.state.id === undefined
        ? `With manage: versions, Slipway never creates a cluster, and EKS has none named "${name}" here. ` +
            '`slipway discover` lists those that there are, and `slipway import -f FILE --id NAME` adopts one.'
        : 'EKS reports that the cluster does not exist, and with manage: versions Slipway never creates one.',
    );
  if (!CLUSTER_NAME.test(name))
    refuse(`EKS allows no cluster named "${name}". Set spec.name to one without dots.`);
  const creation = step('createCluster', 'cluster', `Create cluster ${name}`);
  return {
    steps: [...inPhase('provision', [creation]), ...inPhase('configure', planParts(input).steps)],
    changes: [],
  };
}

/** The changes that only a new cluster can have. */
function replacingChanges(input: ExistingInput<Eks>): Change[] {
  const { spec, previous, observed } = input;
  const { cluster, catalogue } = observed.facts;
  const renamed = spec.name !== undefined && spec.name !== cluster.name;
  if (spec.manage === 'versions')
    return renamed ? refuse(`spec.name is "${spec.name}", but the cluster is "${cluster.name}".`) : [];

  const changes = compact<Change>([
    renamed && { path: 'name', from: cluster.name, to: spec.name, effect: 'replace' },
    cluster.status === 'FAILED' && { path: 'status', from: cluster.status, to: 'ACTIVE', effect: 'replace' },
    ...planCluster(input).changes.filter(({ effect }) => effect === 'replace'),
  ]);
  if (changes.length > 0 && previous && !previousSettings(input))
    refuse(
      `The manifest differs from the cluster in ${changes.map(({ path }) => path).join(', ')}, which cannot change. Make it match.`,
    );
  // The old cluster must not be deleted for one that cannot be created.
  if (changes.length > 0 && previous) assertCreatable(spec, catalogue);
  return changes;
}

function planSettings(input: ExistingInput<Eks>): Work {
  const isCreating = ['CREATING', 'PENDING'].includes(input.observed.facts.cluster.status);
  const waiting = { steps: [step('createCluster', 'cluster', 'Wait for the cluster')], changes: [] };
  return joined([isCreating ? waiting : NO_WORK, planCluster(input), planParts(input), planRemovals(input)]);
}

function planParts(input: PlanInput<Eks>): Work {
  return joined([
    planAccessEntries(input),
    planAddons(input, 'before nodes'),
    planNodeGroups(input),
    planPodIdentities(input),
    planAddons(input, 'after nodes'),
  ]);
}
