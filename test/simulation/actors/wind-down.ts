/** Once the faults have stopped, everything has to come to an end, and every cluster has to be deletable or, if adopted, forgettable. */
import type { Cluster } from '../../../shared/model/cluster.ts';
import type { ClusterFiles } from './manifests.ts';
import type { Person } from './person.ts';
import { REQUESTS } from './requests.ts';

/** Room for a vendor's longest delay, a window, a failed step, its rollback and a gate. */
const PATIENCE_MINUTES = 150;

/** `approver` has asked for nothing, and so may approve anything. */
export async function windDown(person: Person, approver: Person, files: ClusterFiles) {
  const { name } = files;
  const { history, scheduler, profile } = person.world;

  /** Returns false if the cluster stays locked. */
  async function unlocks() {
    for (let waited = 0; waited < PATIENCE_MINUTES * 60; waited += 30) {
      await scheduler.sleep(30);
      const operation = await approver.openOperation(await approver.cluster(name));
      if (!operation) return true;
      if (operation.waiting?.for === 'approval')
        await REQUESTS.approve({ person: approver, files, operation });
    }
    history.unfinished.push(`${name} is still locked after ${PATIENCE_MINUTES} minutes without a fault`);
    return false;
  }

  // A schedule or a rollout may get in first.
  for (let attempt = 0; attempt < 6; attempt += 1) {
    if (!(await unlocks())) return;
    const cluster = await person.cluster(name);
    if (!cluster) return;
    if (cluster.lifecycle.deletion_protection) await unprotect(person, cluster);
    else if (profile.adoption) await person.ask('forget', 'POST', `clusters/${name}/forget`);
    else await person.ask('last delete', 'DELETE', `clusters/${name}?now=true`);
  }
  if ((await unlocks()) && (await person.cluster(name))) history.unfinished.push(`${name} cannot be deleted`);
}

function unprotect(person: Person, { kind, name, connection, labels, spec, lifecycle }: Cluster) {
  const manifest = {
    kind,
    name,
    connection,
    labels,
    spec,
    lifecycle: { ...lifecycle, deletion_protection: false },
  };
  return person.ask('unprotect', 'PUT', `clusters/${name}?now=true`, manifest);
}
