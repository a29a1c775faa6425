import type { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { Log, Runtime } from '../shared/engine/runtime.ts';
import type { Clock } from '../shared/model/clock.ts';
import type { SecretStore } from '../shared/store/secrets.ts';
import { createStore } from '../shared/store/store.ts';
import { Table } from '../shared/store/table.ts';
import type { Environment } from './environment.ts';
import type { StepEvent } from './step/event.ts';

/** What differs between AWS and one machine. */
export interface Platform extends Pick<Runtime, 'kinds' | 'executions' | 'files' | 'toolFor' | 'publish'> {
  readonly dynamodb: DynamoDBClient;
  readonly invoke: (
    name: string,
    event: StepEvent,
    type: 'Event' | 'RequestResponse',
  ) => Promise<string | undefined>;
  readonly secrets: SecretStore;
  readonly clock: Clock;
  readonly log: Log;
}

export function createRuntime(environment: Environment, platform: Platform): Runtime {
  const { dynamodb, executions, invoke, secrets, kinds, clock, log, files, toolFor, publish } = platform;
  const step = environment.STEP_FUNCTION_NAME;

  return {
    kinds,
    clock,
    log,
    files,
    toolFor,
    publish,
    auditRetentionDays: Number(environment.AUDIT_RETENTION_DAYS),
    store: createStore(new Table(dynamodb, environment.TABLE_NAME), secrets, clock),
    executions,
    async startPreview(id): Promise<void> {
      await invoke(step, { task: 'preview', id }, 'Event');
    },
    async startDueWork(cluster): Promise<void> {
      await invoke(step, { task: 'attend', cluster }, 'Event');
    },
    askStep: async (name, request): Promise<unknown> =>
      JSON.parse(
        (await invoke(step, { task: 'inquiry', name, inquiry: request }, 'RequestResponse')) ?? 'null',
      ),
  };
}
