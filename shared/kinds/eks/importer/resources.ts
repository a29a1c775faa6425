/** Which of Terraform's resources belong to which cluster. */
import { textOf, Unknown, type DraftContext, type Resource } from '../../../sdk/importer/contract.ts';

export const CLUSTER_TYPE = 'aws_eks_cluster';

export const PART_TYPES = {
  nodeGroup: 'aws_eks_node_group',
  addon: 'aws_eks_addon',
  accessEntry: 'aws_eks_access_entry',
  accessPolicy: 'aws_eks_access_policy_association',
  podIdentity: 'aws_eks_pod_identity_association',
} as const;

export function partsOf({ resource, source, findings }: DraftContext): Resource[] {
  const clusters = source.resources.filter(({ type }) => type === CLUSTER_TYPE);
  const types: readonly string[] = Object.values(PART_TYPES);
  return source.resources
    .filter(({ type }) => types.includes(type))
    .filter((part) => {
      const owners = ownersOf(part, clusters);
      const isOurs = owners.includes(resource);
      if (isOurs && owners.length > 1)
        findings.warn(
          [],
          `${part.address}, which may belong to another cluster of this name, stays with Terraform`,
        );
      if (owners.length === 0 && part.attributes.cluster_name instanceof Unknown)
        findings.warn([], `${part.address}, whose cluster only Terraform knows, is left out`);
      return isOurs && owners.length === 1;
    });
}

/** A name is unique only in one account and region. Where no ARN says which, the nearest in the modules is meant. */
function ownersOf(part: Resource, clusters: readonly Resource[]): Resource[] {
  const named = clusters.filter((cluster) => isNamedBy(part, cluster) && isInSamePlace(part, cluster));
  const nearest = Math.max(...named.map((cluster) => sharedDepth(part, cluster)));
  return named.filter((cluster) => sharedDepth(part, cluster) === nearest);
}

function isNamedBy({ attributes: { cluster_name: name }, module }: Resource, cluster: Resource): boolean {
  if (!(name instanceof Unknown)) return textOf(name) !== undefined && name === cluster.attributes.name;
  const [type, label, ...rest] = name.reference ?? [];
  const [key] = rest.slice(0, -1);
  // A reference is relative to its module, unless it came in through a variable.
  const address = `${type}.${label}`;
  const spellings =
    key === undefined ? [address] : [`${address}[${key}]`, `${address}[${JSON.stringify(key)}]`];
  const prefix = cluster.module === '' ? '' : `${cluster.module}.`;
  return `${module}.`.startsWith(prefix) && spellings.some((each) => cluster.address === `${prefix}${each}`);
}

function isInSamePlace(part: Resource, cluster: Resource): boolean {
  const [ours, theirs] = [placeOf(part), placeOf(cluster)];
  return (['region', 'account'] as const).every(
    (key) => !ours[key] || !theirs[key] || ours[key] === theirs[key],
  );
}

export function placeOf({ attributes }: Pick<Resource, 'attributes'>): { region?: string; account?: string } {
  const arn = textOf(attributes.arn ?? attributes.access_entry_arn ?? attributes.association_arn);
  const [region = textOf(attributes.region), account] = arn?.split(':').slice(3) ?? [];
  return { region, account };
}

function sharedDepth(part: Resource, cluster: Resource): number {
  const [ours, theirs] = [part.module.split('.module.'), cluster.module.split('.module.')];
  const depth = ours.findIndex((call, index) => call !== theirs[index]);
  return depth < 0 ? ours.length : depth;
}
