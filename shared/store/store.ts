import type { Clock } from '../model/clock.ts';
import { Audit } from './audit.ts';
import { Batches } from './batches.ts';
import { Budgets } from './budgets.ts';
import { clusterKey, Clusters } from './clusters.ts';
import { connectionKey, Connections } from './connections.ts';
import { Documents } from './documents.ts';
import { Durations } from './durations.ts';
import { Inventory } from './inventory.ts';
import { Jobs } from './jobs.ts';
import { Operations, requestKey } from './operations.ts';
import { Previews } from './previews.ts';
import { Rollouts } from './rollouts.ts';
import type { SecretStore } from './secrets.ts';
import type { Table } from './table.ts';
import { Vaults } from './vaults.ts';

export interface Store {
  readonly audit: Audit;
  readonly batches: Batches;
  readonly budgets: Budgets;
  readonly clusters: Clusters;
  readonly connections: Connections;
  readonly documents: Documents;
  readonly durations: Durations;
  readonly inventory: Inventory;
  readonly jobs: Jobs;
  readonly operations: Operations;
  readonly previews: Previews;
  readonly rollouts: Rollouts;
  readonly vaults: Vaults;
  /** Prefetches these items in one call. The store that it returns serves the first read of each from that result. */
  readAhead(names: { cluster: string; operation?: string; connection?: string }): Promise<Store>;
}

export function createStore(whole: Table, secrets: SecretStore, clock: Clock): Store {
  // These two keep caches.
  const [documents, durations] = [new Documents(whole, clock), new Durations(whole, clock)];
  const over = (table: Table): Store => ({
    audit: new Audit(table, clock),
    batches: new Batches(table, clock),
    budgets: new Budgets(table, clock),
    clusters: new Clusters(table, clock),
    connections: new Connections(table, secrets, clock),
    documents,
    durations,
    inventory: new Inventory(table, clock),
    jobs: new Jobs(table, clock),
    operations: new Operations(table, clock),
    previews: new Previews(table, clock),
    rollouts: new Rollouts(table, clock),
    vaults: new Vaults(secrets),
    async readAhead({ cluster, operation, connection }) {
      const keys = [clusterKey(cluster)];
      if (operation) keys.push(requestKey(operation));
      if (connection) keys.push(connectionKey(connection));
      return over(await whole.readAhead(keys));
    },
  });
  return over(whole);
}
