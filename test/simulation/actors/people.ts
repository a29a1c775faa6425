/** People who share a fleet, and do not talk to each other. */
import type { ClusterFiles } from './manifests.ts';
import type { Person } from './person.ts';
import { REQUESTS, type Situation } from './requests.ts';

type Weights = Partial<Record<keyof typeof REQUESTS | 'nothing', number>>;

export async function work(person: Person, fleet: readonly ClusterFiles[], until: number) {
  const { chance, world } = person;
  for (;;) {
    await world.scheduler.sleep(chance.between(10, 150));
    await world.scheduler.duringCall(/./, chance.between(1, 25), 45);
    if (world.scheduler.now >= until) return;

    const files = chance.pick(fleet);
    const cluster = await person.cluster(files.name);
    const situation = { person, files, cluster, operation: await person.openOperation(cluster) };
    const request = chance.weighted(inclinationsIn(situation));
    if (request !== 'nothing') await REQUESTS[request](situation);
  }
}

function inclinationsIn({ person, cluster, operation }: Situation): Weights {
  if (!cluster) return person.world.profile.adoption ? { import: 1 } : { apply: 1 };
  const whileWaiting = { cancel: 2, reject: 1, repeat: 2, supersede: 1, task: 2, drift: 1 };
  if (operation?.waiting?.for === 'approval') return { approve: 15, ...whileWaiting };
  if (operation?.waiting) return { nothing: person.world.isReleaseDay ? 60 : 15, ...whileWaiting };
  const { isReleaseDay } = person.world;
  if (operation && isReleaseDay) return { nothing: 40, cancel: 1, rotateSecret: 1, rollout: 1 };
  if (operation) return { nothing: 14, cancel: 2, resize: 1, rotateSecret: 1, rollout: 1 };
  if (cluster.status === 'gone') return { apply: 2, delete: 1 };
  if (cluster.status === 'failed' || cluster.status === 'needs-attention')
    return { retry: 4, rollback: 2, apply: 1, upgrade: 1, delete: 2, protect: 1, drift: 1 };
  if (isReleaseDay) return { upgrade: 8, rollout: 4, retry: 1, rollback: 1 };
  return {
    upgrade: 8,
    rollout: 3,
    retry: 4,
    delete: 3,
    task: 3,
    resize: 2,
    trim: 2,
    rollback: 1,
    protect: 1,
    drift: 1,
    rotateSecret: 1,
    mixUpConnections: 1,
  };
}
