import type { Clock } from '../model/clock.ts';
import { Budgets } from './budgets.ts';
import { Clusters } from './clusters.ts';
import { Connections } from './connections.ts';
import { Documents } from './documents.ts';
import { Durations } from './durations.ts';
import { Operations } from './operations.ts';
import { Previews } from './previews.ts';
import { Rollouts } from './rollouts.ts';
import type { SecretStore } from './secrets.ts';
import type { Table } from './table.ts';
import { Vaults } from './vaults.ts';

export interface Store {
  readonly budgets: Budgets;
  readonly clusters: Clusters;
  readonly connections: Connections;
  readonly documents: Documents;
  readonly durations: Durations;
  readonly operations: Operations;
  readonly previews: Previews;
  readonly rollouts: Rollouts;
  readonly vaults: Vaults;
}

export function createStore(table: Table, secrets: SecretStore, clock: Clock): Store {
  return {
    budgets: new Budgets(table, clock),
    clusters: new Clusters(table, clock),
    connections: new Connections(table, secrets, clock),
    documents: new Documents(table, clock),
    durations: new Durations(table),
    operations: new Operations(table),
    previews: new Previews(table),
    rollouts: new Rollouts(table, clock),
    vaults: new Vaults(secrets),
  };
}
