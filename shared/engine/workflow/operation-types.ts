/** The one table of operation types. */
import type { ClusterStatus } from '../../model/cluster.ts';
import type { Power } from '../../model/driver.ts';
import type { OperationType } from '../../model/operation.ts';
import type { Machine } from '../../model/phases.ts';

/** What a gate has to see. All but `gone` and `exists` include that the cluster is healthy. */
export type Criterion = 'spec' | 'version' | 'power' | 'health' | 'exists' | 'gone';

export interface OperationDefinition {
  readonly machine: Machine;
  /** The cluster's status while it runs. */
  readonly status: ClusterStatus;
  /** What its last gate has to see. */
  readonly verifies: Criterion;
  /** Whether its steps wait for the maintenance window. */
  readonly window: 'always' | 'if disruptive' | 'never';
  /** Stored lifecycle settings that refuse it before planning. Steps are guarded again, by what they do. */
  readonly guards?: readonly ('deletion_protection' | 'read_only')[];
  /** It makes a new cluster. */
  readonly creates?: true;
  /** It removes the cluster that is there. */
  readonly removes?: true;
  /** The power state that it aims at. */
  readonly power?: Power;
  /** It changes nothing in the cluster: no guard or approval holds it, and its failure leaves the cluster as it is. */
  readonly isHarmless?: true;
}

// prettier-ignore
export const OPERATION_TYPES: Readonly<Record<OperationType, OperationDefinition>> = {
  create:   { machine: 'create',  status: 'creating',     verifies: 'spec',    window: 'if disruptive', creates: true },
  replace:  { machine: 'create',  status: 'creating',     verifies: 'spec',    window: 'always',        creates: true, removes: true },
  import:   { machine: 'create',  status: 'creating',     verifies: 'exists',  window: 'never' },
  update:   { machine: 'update',  status: 'updating',     verifies: 'spec',    window: 'if disruptive' },
  stop:     { machine: 'update',  status: 'updating',     verifies: 'power',   window: 'always',        guards: ['read_only'], power: 'stopped' },
  start:    { machine: 'update',  status: 'updating',     verifies: 'power',   window: 'never',         guards: ['read_only'], power: 'running' },
  backup:   { machine: 'update',  status: 'updating',     verifies: 'exists',  window: 'never',         isHarmless: true },
  restore:  { machine: 'update',  status: 'updating',     verifies: 'health',  window: 'always',        guards: ['read_only', 'deletion_protection'] },
  rotate:   { machine: 'update',  status: 'updating',     verifies: 'health',  window: 'always',        guards: ['read_only'] },
  upgrade:  { machine: 'upgrade', status: 'upgrading',    verifies: 'spec',    window: 'always' },
  rollback: { machine: 'upgrade', status: 'rolling-back', verifies: 'version', window: 'never',         guards: ['read_only'] },
  delete:   { machine: 'delete',  status: 'deleting',     verifies: 'gone',    window: 'always',        guards: ['deletion_protection', 'read_only'], removes: true },
  forget:   { machine: 'delete',  status: 'deleting',     verifies: 'gone',    window: 'never' },
};
