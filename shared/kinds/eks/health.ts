import { busy, done, failed, pending, type Progress } from '../../sdk/core.ts';
import { worstOf } from '../../sdk/health.ts';
import type { Addon, Cluster } from './api/schemas.ts';
import { describeIssues } from './parts.ts';
import type { Facts } from './types.ts';

export const BUSY_STATUSES = ['CREATING', 'PENDING', 'UPDATING', 'DELETING'];

/** It has been created, and is not being deleted. */
export function isUp({ status }: Cluster): boolean {
  return status === 'ACTIVE' || status === 'UPDATING';
}

export function healthOf({ cluster, nodeGroups, addons, isUpdating }: Facts): Progress {
  return worstOf([
    cluster.status === 'DELETING'
      ? failed('The cluster is being deleted.')
      : healthOfPart('The control plane', cluster),
    ...nodeGroups.map((group) => healthOfPart(`Node group ${group.nodegroupName}`, group)),
    ...addons.map((addon) => healthOfPart(`Add-on ${addon.addonName}`, addon)),
    isUpdating ? busy('An update that Slipway sent is in progress.') : done,
  ]);
}

function healthOfPart(subject: string, part: Pick<Addon, 'status' | 'health'>): Progress {
  const { status, health } = part;
  if (status.endsWith('FAILED')) return failed(`${subject} is ${status}. ${describeIssues(part)}`);
  if (status === 'DEGRADED') return pending(`${subject} is ${status}. ${describeIssues(part)}`);
  // A status that Slipway does not know is no verdict either.
  if (status !== 'ACTIVE') return busy(`${subject} is ${status}.`);
  return health.issues.length > 0 ? pending(`${subject} has a health issue. ${describeIssues(part)}`) : done;
}
