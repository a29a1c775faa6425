/** Removing the parts that a manifest has dropped, or the whole cluster. */
import { flagValues, type ExistingInput, type Step } from '../../../sdk/core.ts';
import { inPhase } from '../../../sdk/steps.ts';
import { assertUnprotected } from '../actions/removal.ts';
import { isUp } from '../health.ts';
import { isEksctls } from '../ownership.ts';
import { addonIn, nameIn, type PartType } from '../parts.ts';
import type { Eks } from '../types.ts';
import { podIdentityNamed } from './access.ts';
import { joined, refuse, step, type EksStep, type Work } from './work.ts';

const HARMFUL = { destructive: true, disruptive: true };

export function planRemovals(input: ExistingInput<Eks>): Work {
  const { facts } = input.observed;
  const dropped = (type: PartType): string[] => facts.dropped.flatMap((part) => nameIn(part, type) ?? []);
  const groups = facts.nodeGroups.filter(({ nodegroupName }) =>
    dropped('node-group').includes(nodegroupName),
  );
  const stacked = groups.find(isEksctls);
  if (stacked)
    refuse(
      `Node group ${stacked.nodegroupName} belongs to a CloudFormation stack of eksctl's. Delete it with eksctl.`,
    );

  const identities = dropped('pod-identity').filter((name) => {
    const found = podIdentityNamed(facts, name);
    return found && !found.ownerArn;
  });
  const addons = dropped('addon').filter((name) => facts.addons.some(({ addonName }) => addonName === name));
  const entries = dropped('access-entry').filter((name) =>
    facts.accessEntries.some(({ principalArn }) => principalArn === name),
  );
  return joined([
    ...identities.map((name) =>
      removal(
        'pod_identity_associations',
        step('removePodIdentity', name, `Remove the role of service account ${name}`, { name }),
      ),
    ),
    ...addons.map((name) => {
      const isKept = addonIn(input.previous, name)?.preserve;
      const title = isKept ? `Stop managing add-on ${name}, and leave its software` : `Remove add-on ${name}`;
      return removal('addons', { ...step('removeAddon', name, title, { name }), ...(!isKept && HARMFUL) });
    }),
    ...groups.map(({ nodegroupName: name }) =>
      removal('node_groups', {
        ...step('removeNodeGroup', name, `Delete node group ${name}`, { name }),
        ...HARMFUL,
      }),
    ),
    // Last, as nodes may be using one.
    ...entries.map((name) =>
      removal('access_entries', step('removeAccessEntry', name, `Withdraw the access of ${name}`, { name })),
    ),
  ]);
}

function removal(list: string, removing: EksStep): Work {
  const { subject, destructive } = removing;
  return {
    steps: [removing],
    changes: [{ path: `${list}[${subject}]`, from: subject, effect: destructive ? 'delete' : 'in-place' }],
  };
}

/** Add-ons, access entries and associations go with the cluster. */
export function planDelete({ name, spec, flags, observed }: ExistingInput<Eks>): Step[] {
  const { cluster, nodeGroups } = observed.facts;
  const forget = `\`slipway forget ${name}\``;
  if (spec.manage === 'versions')
    refuse(`With manage: versions, Slipway never deletes a cluster. To stop managing it, run ${forget}.`);
  if (isEksctls(cluster))
    refuse(
      "eksctl's CloudFormation stacks own this cluster, and deleting it here would strand its VPC and roles. " +
        `Run ${forget}, and delete it with eksctl.`,
    );
  assertUnprotected(cluster);
  const left = flagValues(flags, 'leave');
  const unknown = left.find((what) => what !== 'load-balancers');
  if (unknown !== undefined) refuse(`--leave takes load-balancers, and not "${unknown}".`);

  const steps = inPhase('teardown', [
    isUp(cluster) &&
      left.length === 0 &&
      step('removeLoadBalancers', 'load balancers', 'Delete its load-balancer Services and Ingresses'),
    ...nodeGroups.map(({ nodegroupName: group }) => ({
      ...step('removeNodeGroup', group, `Delete node group ${group}`, { name: group, withCluster: true }),
      batch: 'node groups',
    })),
    isUp(cluster) && step('removeDependents', 'dependents', 'Delete any Fargate profiles and capabilities'),
    step('removeCluster', 'cluster', 'Delete the cluster'),
  ]);
  return steps.map((each) => ({ ...each, ...HARMFUL }));
}
