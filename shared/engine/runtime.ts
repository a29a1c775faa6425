import type { Clock } from '../model/clock.ts';
import type { SlipwayEvent } from '../model/events.ts';
import type { Kinds } from '../model/kind.ts';
import type { Scope } from '../model/scope.ts';
import type { QueryRequest, Tool } from '../model/services.ts';
import type { FileStore } from '../store/files.ts';
import type { Store } from '../store/store.ts';
import type { Executions } from './executions/executions.ts';
import type { CheckServices } from './upgrade-checks/probes/aws.ts';

export type LogFields = Record<string, string | number | undefined>;

export type Log = Record<'info' | 'warn' | 'error', (message: string, fields: LogFields) => void>;

export interface Runtime {
  readonly kinds: Kinds;
  readonly store: Store;
  readonly executions: Executions;
  readonly clock: Clock;
  readonly log: Log;
  /** Invokes the step function to make the stored preview, and returns without waiting. */
  startPreview(id: string): Promise<void>;
  /** Invokes the step function to run what is due for a cluster, and returns without waiting. */
  readonly startDueWork: (cluster: string) => Promise<void>;
  readonly publish: (events: readonly SlipwayEvent[]) => Promise<void>;
  /** How long a deleted cluster's history is kept. */
  readonly auditRetentionDays: number;
  /** Invokes the step function to serve a query, and waits for its response. */
  askStep(name: string, request: QueryRequest): Promise<unknown>;
  /** Invokes the step function to plan a rollout, and waits for as long as the API can. The step may go on. */
  runRolloutJob(job: object): Promise<void>;
  /** Present while serving a caller whose grants are scoped. */
  readonly scope?: Scope;
  /** Called when an event could not be sent or an execution could not be started, which the tick then does. */
  readonly onLeftToTick?: () => void;
  /** These two are loaded on first use, as most invocations never need them. */
  readonly files: () => Promise<FileStore>;
  readonly checkServices: () => Promise<CheckServices>;
  readonly toolFor: (name: string, connection: string) => Tool;
}

/** The step function's time limit. Drivers are interrupted shortly before it. */
export const STEP_TIMEOUT_SECONDS = 300;
