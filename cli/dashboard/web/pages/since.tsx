/** What has become of a cluster since an operation went wrong. */
import type { VNode } from 'preact';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Operation } from '../../../../shared/model/operation.ts';
import { RETRY_HISTORY } from '../../../effects.ts';
import { asError, call } from '../api.ts';
import { Badge } from '../parts/status.tsx';
import { When } from '../parts/time.tsx';
import { pathTo } from '../router.ts';
import { aftermathOf, wentWrong, type Aftermath } from './aftermath.ts';

/** Returns undefined for a cluster that has been deleted or forgotten. */
export function findCluster(name: string): Promise<Cluster | undefined> {
  return call('getCluster', { name }).catch((error: unknown) => {
    if (asError(error).status === 404) return undefined;
    throw error;
  });
}

export async function readAftermath(operation: Operation): Promise<Aftermath | undefined> {
  if (!wentWrong(operation)) return undefined;
  const name = operation.cluster;
  const [cluster, { items }] = await Promise.all([
    findCluster(name),
    call('listOperations', { name, limit: RETRY_HISTORY }),
  ]);
  return aftermathOf(operation, cluster, items);
}

export function Since({ aftermath: { sequel, status } }: { aftermath: Aftermath }): VNode {
  return (
    <p class="since">
      {sequel && (
        <>
          <a href={pathTo.operation(sequel.id)}>A later {sequel.type}</a> succeeded on{' '}
          <When at={sequel.finishedAt ?? sequel.createdAt} />.{' '}
        </>
      )}
      {status && (
        <>
          The cluster is now <Badge status={status} />
        </>
      )}
    </p>
  );
}
