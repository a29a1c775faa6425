import type { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import type { Runtime } from '../shared/engine/runtime.ts';
import { TransientError } from '../shared/model/errors.ts';
import type { SecretStore } from '../shared/store/secrets.ts';
import { createStore } from '../shared/store/store.ts';
import { Table } from '../shared/store/table.ts';
import type { Environment } from './environment.ts';
import type { StepEvent } from './step/event.ts';

type Services = Pick<
  Runtime,
  'kinds' | 'clock' | 'log' | 'executions' | 'files' | 'checkServices' | 'toolFor' | 'publish'
>;
type InvocationType = 'Event' | 'RequestResponse';

/** The API could wait no longer for the step, which goes on. */
export class StepTooSlowError extends TransientError {
  constructor() {
    super('The step function did not respond in time. Try again.');
  }
}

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
    async runRolloutJob(job): Promise<void> {
      await invoke(step, { task: 'plan-rollout', job }, 'RequestResponse').catch((error: unknown) => {
        if (!(error instanceof StepTooSlowError)) throw error;
      });
    },
    askStep: async (name, request): Promise<unknown> =>
      JSON.parse(
        (await invoke(step, { task: 'inquiry', name, inquiry: request }, 'RequestResponse')) ?? 'null',
      ),
  };
}
