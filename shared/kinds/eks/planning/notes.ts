/** What a plan tells its reader beside the steps. */
import { isoDay, sameJson, secondsOf, type ExistingInput } from '../../../sdk/core.ts';
import { compact } from '../../../sdk/steps.ts';
import { isExtended, supportOf } from '../catalogue.ts';
import { isEksctls } from '../ownership.ts';
import { absentParts, groupIn, partOf } from '../parts.ts';
import type { Spec } from '../spec/spec.ts';
import type { Eks } from '../types.ts';
import { minorOf, ROLLBACK_SECONDS } from '../versions.ts';
import { whyNoRollback } from './obstacles.ts';

type Input = ExistingInput<Eks>;

const EXTENDED_PRICE =
  "$0.60 a cluster-hour in place of $0.10, which is about $365 more a month at AWS's list prices";

export const BAKE_NOTE =
  'Before any node is replaced, the control plane has to stay healthy and pass the checks for lifecycle.upgrade.soak.';

export const SWAP_NOTE =
  'Node groups are created and deleted after the upgrade is committed, so no check sees the result, and nothing rolls it back. ' +
  'To have the new nodes checked, change the groups in an earlier apply.';

/** For an upgrade that moves the control plane. */
export function upgradeNotes(input: Input): string[] {
  const { spec, lifecycle, observed } = input;
  const { cluster, catalogue } = observed.facts;
  const from = cluster.version;
  const noRollback = whyNoRollback(observed.facts, from);
  const held = observed.facts.nodeGroups
    .flatMap(({ nodegroupName }) => groupIn(spec, nodegroupName) ?? [])
    .filter(({ version = spec.version }) => minorOf(version) < minorOf(spec.version));
  return compact([
    noRollback === undefined
      ? `The control plane can go back to ${from} for seven days after it moves. That node groups can go back is documented by AWS, but unconfirmed.`
      : `This upgrade cannot be rolled back once the control plane has moved. ${noRollback}`,
    noRollback === undefined &&
      "Slipway cannot take back Fargate pods, Karpenter's nodes or self-managed nodes. The readiness scan names those that it sees.",
    2 * secondsOf(lifecycle.upgrade.soak) >= ROLLBACK_SECONDS &&
      'The bake and the soak together outlast those seven days.',
    ...held.map(
      (group) => `Node group ${group.node_group_name} is pinned to ${group.version}, and goes no further.`,
    ),
    isExtended(catalogue, from) && !isExtended(catalogue, spec.version) && noRollback === undefined
      ? `${from} is in extended support, at ${EXTENDED_PRICE}. The upgrade ends that, and a rollback resumes it.`
      : supportNote(input),
  ]);
}

function supportNote({ spec: { version }, observed }: Input): string | undefined {
  const { cluster, catalogue } = observed.facts;
  if (isExtended(catalogue, version)) return `${version} is in extended support, at ${EXTENDED_PRICE}.`;
  const end = supportOf(catalogue, version)?.endOfStandardSupportDate;
  const then =
    cluster.upgradePolicy?.supportType === 'STANDARD'
      ? 'AWS then upgrades the control plane by itself'
      : `Extended support then costs ${EXTENDED_PRICE}`;
  return end === undefined ? undefined : `Standard support for ${version} ends on ${isoDay(end)}. ${then}.`;
}

/** Where the manifest says more, or less, than Slipway acts on. */
export function ownershipNotes(input: Input): string[] {
  const { spec, previous, observed } = input;
  const { nodeGroups } = observed.facts;
  if (spec.manage === 'all') {
    const unlisted = nodeGroups
      .map(({ nodegroupName }) => nodegroupName)
      .filter((name) => !groupIn(spec, name) && !observed.facts.dropped.includes(partOf('node-group', name)));
    return compact([
      unlisted.length > 0 &&
        `The manifest does not list these node groups: ${unlisted.join(', ')}. Slipway changes only their versions, and deletes them with the cluster.`,
    ]);
  }
  const absent = absentParts(spec, observed.facts);
  const isEdited =
    previous && !sameJson(settingsOf(spec), settingsOf(previous)) && settingsOf(spec).length > 0;
  return compact([
    absent.length > 0 &&
      `The cluster has no ${absent.join(' and no ')}, and with manage: versions Slipway creates nothing.`,
    isEdited && 'With manage: versions, the settings other than versions are stored, and not applied.',
  ]);
}

const VERSION_FIELDS = new Set([
  'manage',
  'name',
  'version',
  'force_update_version',
  'node_groups',
  'node_group_name',
  'release_version',
  'launch_template',
  'addons',
  'addon_name',
  'addon_version',
  'resolve_conflicts_on_update',
]);

function settingsOf(spec: Spec): unknown[] {
  const blocks: object[] = [spec, ...(spec.node_groups ?? []), ...(spec.addons ?? [])];
  return blocks.flatMap((block) => Object.entries(block).filter(([field]) => !VERSION_FIELDS.has(field)));
}

export function importNotes(input: Input): string[] {
  const { spec, observed } = input;
  const { cluster, nodeGroups } = observed.facts;
  if (isEksctls(cluster))
    return [
      "eksctl's CloudFormation stacks own this cluster. Slipway's changes leave them out of date, so do not upgrade its node groups " +
        'with eksctl as well. Deleting a stack destroys what is in it, and Slipway will not delete or replace the cluster.',
      ...ownershipNotes(input),
    ];
  if (spec.manage === 'all') return ownershipNotes(input);
  const movesTemplates = nodeGroups.some(
    (group) => group.launchTemplate && groupIn(spec, group.nodegroupName)?.launch_template,
  );
  const ofGroups = `version, release_version${movesTemplates ? ', launch_template[0].version' : ''}`;
  return [
    [
      'If Terraform owns the cluster, tell it to ignore the versions, or its next apply tries to undo an upgrade:',
      '  aws_eks_cluster:     lifecycle { ignore_changes = [version] }',
      `  aws_eks_node_group:  lifecycle { ignore_changes = [${ofGroups}] }`,
      '  aws_eks_addon:       lifecycle { ignore_changes = [addon_version] }',
      'A module takes no lifecycle block. There, set the versions to those that `slipway get` shows before each apply.',
    ].join('\n'),
    ...ownershipNotes(input),
  ];
}
