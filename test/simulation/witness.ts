/** Fills the history with what the public API shows. It reads between two events, and changes nothing. */
import type { Cluster } from '../../shared/model/cluster.ts';
import { unpack } from '../../shared/store/packing.ts';
import { situationsOf } from './situations.ts';
import type { Account } from './world/account.ts';
import type { World } from './world/world.ts';

async function read(world: World, path: string) {
  const { status, body } = await world.aws.bypassed(() => world.request('oracle', 'GET', path));
  if (status !== 200 && status !== 404) throw new Error(`GET ${path} failed: ${body.detail}`);
  return status === 200 ? body : undefined;
}

/** Reads each cluster that has just been written to, so that no state of it goes unseen. */
export async function witnessWrites(world: World) {
  for (const account of world.accounts) {
    if (world.aws.written.delete(`cluster#${account.name}`)) await witnessCluster(world, account);
  }
}

async function witnessCluster(world: World, account: Account) {
  const { name, views } = account.history;
  const cluster: Cluster | undefined = await read(world, `clusters/${name}`);
  const last = views.at(-1)?.cluster;
  account.noteTruth();
  views.push({ at: world.scheduler.now, cluster });

  if (last?.operation && ![cluster?.operation, cluster?.waiting?.operation].includes(last.operation)) {
    const { type, id, status, requestedBy, error = '' } = await read(world, `operations/${last.operation}`);
    world.trace.note(
      `${name}: the ${type} ${id} of ${requestedBy.split('/').at(-1)} ended ${status}. ${error}`,
    );
  }
  if (summaryOf(cluster) !== summaryOf(last)) world.trace.note(`${name} shows ${summaryOf(cluster)}`);
  if (cluster && cluster.status !== last?.status) world.trace.count(`status: ${cluster.status}`);
  for (const secret of world.profile.credentials(account.simulator)) world.history.secrets.add(secret);
}

function summaryOf(cluster: Cluster | undefined) {
  if (!cluster) return 'nothing';
  const { status, health, version, runningVersion = '?' } = cluster;
  return `${status}, health ${health.status}, stored ${version}, running ${runningVersion}`;
}

export async function witnessEnd(world: World) {
  const { history, trace } = world;
  for (const { name, operations } of history.clusters) {
    for (let query: string | undefined = ''; query !== undefined;) {
      const page = await read(world, `clusters/${name}/operations${query}`);
      operations.unshift(...(page?.items ?? []).toReversed());
      query = page?.next && `?cursor=${encodeURIComponent(page.next)}`;
    }
    for (const { type, status, requestedBy } of operations) {
      trace.count(`outcome: ${type} ${status}`);
      if (requestedBy.startsWith('schedule:')) trace.count(`asked by: ${requestedBy}`);
      if (requestedBy.startsWith('rollout:')) trace.count('asked by: rollout');
    }
  }
  for (const cluster of history.clusters) {
    for (const operation of cluster.operations)
      for (const situation of situationsOf(operation, cluster, history)) trace.count(situation);
  }
  for (const { id } of (await read(world, 'rollouts')).items)
    history.rollouts.push(await read(world, `rollouts/${id}`));
  for (const { status } of history.rollouts) trace.count(`outcome: rollout ${status}`);

  for await (const item of world.stack.database.items()) {
    const packed = (item.body as any)?.B;
    history.visible.push(JSON.stringify(item) + (packed ? unpack(Buffer.from(packed, 'base64')) : ''));
  }
}
