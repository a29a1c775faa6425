/**
 * eksctl makes the roles, subnets and launch templates that its file leaves out, and its commands change a cluster
 * without changing the file. So the live cluster decides wherever it has been read.
 */
import { valueAt, withFallback, type Discovered, type Path } from '../../../../sdk/core.ts';
import {
  blockOf,
  itemsOf,
  mapBlocks,
  type Attributes,
  type Draft,
  type DraftContext,
  type Findings,
} from '../../../../sdk/importer/contract.ts';
import { counterpartOf, differingPaths } from '../live.ts';
import { reportUnpinned } from '../pins.ts';
import { placeOf } from '../resources.ts';
import { parseConfig, type Config } from './config.ts';
import { specOf } from './spec.ts';

const DEFAULT_NODE_COUNT = 2;
/** The file may set these, and a live spec never has them. */
const NOT_REPORTED =
  /(force_update_version|bootstrap_cluster_creator_admin_permissions|resolve_conflicts_on_\w+|desired_size)$/;

export function draftOfEksctl(attributes: Attributes, { resource, findings, live }: DraftContext): Draft {
  const config = parseConfig(attributes, resource.place, findings);
  const { name, region } = config.metadata;
  const written = specOf(config);
  const pinned = [
    ...(config.managedNodeGroups ?? []).filter(({ releaseVersion }) => releaseVersion),
    ...(config.addons ?? []).filter(({ version }) => version && version !== 'latest'),
  ];
  reportUnpinned(
    pinned.map((part) => part.name),
    findings,
  );
  if (live) reportOtherCluster(config, live, findings);
  const spec = live ? fromLive(written, live.spec, findings) : fromFileAlone(written, findings);
  return { name, liveId: name, spec, connection: { region } };
}

/** A name is unique only in one account and region. */
function reportOtherCluster({ metadata, iam }: Config, { id }: Discovered, findings: Findings): void {
  const { region, account } = placeOf({ attributes: { arn: id } });
  const { account: wanted = account } = placeOf({ attributes: { arn: iam?.serviceRoleARN } });
  const advice = `but the connection reaches ${id}; give a connection to the file's cluster`;
  if ((metadata.region ?? region) !== region)
    findings.unresolved(['metadata', 'region'], `is ${metadata.region}, ${advice}`);
  if (wanted !== account)
    findings.unresolved(['iam', 'serviceRoleARN'], `is in account ${wanted}, ${advice}`);
}

function fromLive(written: Attributes, live: Attributes, findings: Findings): Attributes {
  const differing = differingPaths(written, live).filter((path) => !NOT_REPORTED.test(path));
  if (differing.length > 0)
    findings.warn(
      [],
      `the cluster differs from the file in ${differing.join(', ')}; the manifest follows the cluster`,
    );
  const addons = mapBlocks(live.addons, (addon) => {
    const { resolve_conflicts_on_create, resolve_conflicts_on_update } = blockOf(
      counterpartOf(addon, written.addons),
    );
    return { ...addon, resolve_conflicts_on_create, resolve_conflicts_on_update };
  });
  return { ...live, force_update_version: written.force_update_version, addons };
}

function fromFileAlone(written: Attributes, findings: Findings): Attributes {
  const inEach = (list: string, ...fields: string[]): Path[] =>
    itemsOf(written[list]).flatMap((_item, index) => fields.map((field) => [list, index, field]));
  const required: Path[] = [
    ['version'],
    ['role_arn'],
    written.vpc_config ? ['vpc_config', 'subnet_ids'] : ['vpc_config'],
    ...inEach('node_groups', 'node_role_arn', 'subnet_ids'),
    ...inEach('pod_identity_associations', 'role_arn'),
  ];
  for (const path of required.filter((each) => valueAt(written, each) === undefined))
    findings.unresolved(path, 'is not in the file, as eksctl chose it');
  findings.warn(
    [],
    'the launch templates, labels and add-ons that eksctl added are not in the file; `--live` reads them from the cluster',
  );
  const defaults = { access_config: { authentication_mode: 'API_AND_CONFIG_MAP' } };
  return withFallback({ ...written, node_groups: mapBlocks(written.node_groups, withSizes) }, defaults);
}

/** As eksctl fills them in. */
function withSizes(group: Attributes): Attributes {
  const {
    desired_size,
    min_size = desired_size ?? DEFAULT_NODE_COUNT,
    max_size = Number(desired_size ?? min_size) || 1,
  } = blockOf(group.scaling_config);
  return { ...group, scaling_config: { min_size, max_size, desired_size } };
}
