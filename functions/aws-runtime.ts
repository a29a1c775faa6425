import { Logger } from '@aws-lambda-powertools/logger';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import type { Executions } from '../shared/engine/executions/executions.ts';
import type { Runtime } from '../shared/engine/runtime.ts';
import { KINDS } from '../shared/kinds/index.ts';
import { Clock } from '../shared/model/clock.ts';
import type { FileStore } from '../shared/store/files.ts';
import { SecretsManagerStore } from '../shared/store/secrets.ts';
import { CLIENT } from './aws-client.ts';
import { environmentSchema } from './environment.ts';
import { createRuntime, type Platform } from './runtime.ts';

/** The runtime of a function in Lambda. Parts that most invocations never use are loaded on demand. */
export function awsRuntime(): Runtime {
  const environment = environmentSchema.parse(process.env, { jitless: true });
  let files: Promise<FileStore> | undefined;
  let invoker: Promise<Platform['invoke']> | undefined;
  let loaded: Promise<Executions> | undefined;
  const executions = (): Promise<Executions> =>
    (loaded ??= import('./executions.ts').then((module) =>
      module.sfnExecutions(environment.MACHINE_ARN_PREFIX),
    ));
  return createRuntime(environment, {
    dynamodb: new DynamoDBClient(CLIENT),
    executions: {
      start: async (...call) => (await executions()).start(...call),
      describe: async (...call) => (await executions()).describe(...call),
      running: async (...call) => (await executions()).running(...call),
    },
    secrets: new SecretsManagerStore(
      new SecretsManagerClient(CLIENT),
      environment.SECRET_PREFIX,
      environment.SECRET_KEY_ARN,
    ),
    invoke: async (...call) =>
      (await (invoker ??= import('./invoke.ts').then(({ invokerOf }) => invokerOf())))(...call),
    files: () => (files ??= import('./aws-files.ts').then(({ awsFiles }) => awsFiles(environment))),
    checkServices: async () => (await import('./check-services.ts')).CHECK_SERVICES,
    publish: async (events) =>
      (await import('./aws-events.ts')).publishToBus(environment.EVENT_BUS_NAME, events),
    toolFor: (name) => async (call, signal) => (await import('./tools.ts')).installedTool(name)(call, signal),
    kinds: KINDS,
    clock: new Clock(),
    log: new Logger({ serviceName: 'slipway' }),
  });
}
