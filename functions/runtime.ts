import type { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { InvokeCommand, type LambdaClient } from '@aws-sdk/client-lambda';
import type { SFNClient } from '@aws-sdk/client-sfn';
import { Executions } from '../shared/engine/executions.ts';
import type { Log, Runtime } from '../shared/engine/runtime.ts';
import type { Clock } from '../shared/model/clock.ts';
import type { Kinds } from '../shared/model/kind.ts';
import type { SecretStore } from '../shared/store/secrets.ts';
import { createStore } from '../shared/store/store.ts';
import { Table } from '../shared/store/table.ts';
import type { Environment } from './environment.ts';
import type { StepEvent } from './step/event.ts';

/** What differs between AWS and one machine. */
export interface Platform extends Pick<Runtime, 'files' | 'toolFor' | 'publish'> {
  readonly dynamodb: DynamoDBClient;
  readonly sfn: SFNClient;
  readonly lambda: LambdaClient;
  readonly secrets: SecretStore;
  readonly kinds: Kinds;
  readonly clock: Clock;
  readonly log: Log;
}

export function createRuntime(environment: Environment, platform: Platform): Runtime {
  const { dynamodb, sfn, lambda, secrets, kinds, clock, log, files, toolFor, publish } = platform;

  async function invokeStep(
    event: StepEvent,
    InvocationType: 'Event' | 'RequestResponse',
  ): Promise<string | undefined> {
    const request = {
      FunctionName: environment.STEP_FUNCTION_NAME,
      InvocationType,
      Payload: JSON.stringify(event),
    };
    const { FunctionError, Payload } = await lambda.send(new InvokeCommand(request));
    if (FunctionError) throw new Error(`The step function failed (${FunctionError}); see its log.`);
    return Payload?.transformToString();
  }

  return {
    kinds,
    clock,
    log,
    files,
    toolFor,
    publish,
    auditRetentionDays: Number(environment.AUDIT_RETENTION_DAYS),
    store: createStore(new Table(dynamodb, environment.TABLE_NAME), secrets, clock),
    executions: new Executions(sfn, environment.MACHINE_ARN_PREFIX),
    async startPreview(id): Promise<void> {
      await invokeStep({ task: 'preview', id }, 'Event');
    },
    async startAttending(cluster): Promise<void> {
      await invokeStep({ task: 'attend', cluster }, 'Event');
    },
    askStep: async (name, inquiry): Promise<unknown> =>
      JSON.parse((await invokeStep({ task: 'inquiry', name, inquiry }, 'RequestResponse')) ?? 'null'),
  };
}
