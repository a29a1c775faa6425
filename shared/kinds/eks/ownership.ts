/** EKS finds a cluster by its name, and a name can be used again. Ours is the one with the stored ARN and creation time. */
import { clusterNotFound, NameTakenError, SlipwayError, type Context, type Wanted } from '../../sdk/core.ts';
import { VENDOR, type Caller } from './api/client.ts';
import { ClusterReader, findCluster } from './api/reads.ts';
import type { Cluster } from './api/schemas.ts';
import { MARKER_TAG } from './spec/fields.ts';
import { CLUSTER_NAME } from './spec/spec.ts';
import type { Eks } from './types.ts';

/** The name in an id, which is a name or an ARN. */
function nameInId(id: string): string {
  const name = id.replace(/^arn:aws[a-z-]*:eks:[^/]+:cluster\//, '');
  if (CLUSTER_NAME.test(name)) return name;
  throw new SlipwayError('invalid', `"${id}" is neither the name nor the ARN of an EKS cluster.`);
}

export function wantedName({ spec, name }: Wanted<Eks>): string {
  return spec.name ?? name;
}

export function clusterName(wanted: Wanted<Eks>): string {
  return wanted.state.id === undefined ? wantedName(wanted) : nameInId(wanted.state.id);
}

export function readerOf(context: Context<Eks>): ClusterReader {
  return new ClusterReader(context, clusterName(context));
}

/** Stores the id of a cluster that only its marker shows to be ours. Throws if someone else's has the name. */
export async function findOurs(context: Context<Eks>): Promise<Cluster | undefined> {
  const { id, createdAt } = context.state;
  const cluster = await findCluster(context, clusterName(context));
  if (!cluster || (cluster.arn === id && cluster.createdAt === createdAt)) return cluster;
  if (id === undefined && cluster.tags[MARKER_TAG] === context.marker) {
    await saveIdentity(context, cluster);
    return cluster;
  }
  const another =
    `The cluster "${cluster.name}" that the connection reaches is not the one that Slipway knew, but another of that name. ` +
    `To manage it, run \`slipway forget ${context.name}\`, and import it.`;
  throw new NameTakenError(
    VENDOR,
    cluster.name,
    cluster.arn,
    id === undefined ? undefined : another,
    cluster.version,
  );
}

/** For a step that must not touch another cluster of the name. */
export async function findStored(context: Context<Eks>): Promise<Cluster | undefined> {
  try {
    return await findOurs(context);
  } catch (error) {
    if (error instanceof NameTakenError) return undefined;
    throw error;
  }
}

export async function requireCluster(context: Context<Eks>): Promise<Cluster> {
  const cluster = await findStored(context);
  if (!cluster) throw clusterNotFound(VENDOR);
  return cluster;
}

export function saveIdentity(
  context: Context<Eks>,
  { arn, createdAt }: Pick<Cluster, 'arn' | 'createdAt'>,
): Promise<void> {
  return context.saveState({ id: arn, createdAt });
}

/** Returns undefined for an ARN of another account or region, although its name may exist here too. */
export async function findById(caller: Caller, id: string): Promise<Cluster | undefined> {
  const cluster = await findCluster(caller, nameInId(id));
  return cluster && [cluster.name, cluster.arn].includes(id) ? cluster : undefined;
}

export async function adopt(context: Context<Eks>, id: string): Promise<void> {
  const cluster = await findById(context, id);
  if (!cluster)
    throw new SlipwayError(
      'not-found',
      `${VENDOR} has no cluster "${id}" in the connection's account and region.`,
    );
  await saveIdentity(context, cluster);
}

/** eksctl makes its clusters and node groups with CloudFormation stacks, which own them. */
export function isEksctls({ tags }: Pick<Cluster, 'tags'>): boolean {
  return 'alpha.eksctl.io/cluster-name' in tags;
}
