import type { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { Runtime } from '../shared/engine/runtime.ts';
import type { SecretStore } from '../shared/store/secrets.ts';
import { createStore } from '../shared/store/store.ts';
import { Table } from '../shared/store/table.ts';
import type { Environment } from './environment.ts';
import type { StepEvent } from './step/event.ts';

type Services = Pick<Runtime, 'kinds' | 'clock' | 'log' | 'executions' | 'files' | 'toolFor' | 'publish'>;
type InvocationType = 'Event' | 'RequestResponse';

/** What differs between AWS and one machine. */
export interface Platform extends Services {
  readonly dynamodb: DynamoDBClient;
  readonly invoke: (name: string, event: StepEvent, type: InvocationType) => Promise<string | undefined>;
  readonly secrets: SecretStore;
}

export function createRuntime(environment: Environment, platform: Platform): Runtime {
  const { dynamodb, invoke, secrets, ...services } = platform;
  const step = environment.STEP_FUNCTION_NAME;

  return {
    ...services,
    auditRetentionDays: Number(environment.AUDIT_RETENTION_DAYS),
    store: createStore(new Table(dynamodb, environment.TABLE_NAME), secrets, services.clock),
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
