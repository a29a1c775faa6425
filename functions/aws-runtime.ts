import { Logger } from '@aws-lambda-powertools/logger';
import { DynamoDBClient } from '@aws-sdk/client-dynamodb';
import { EventBridgeClient } from '@aws-sdk/client-eventbridge';
import { LambdaClient } from '@aws-sdk/client-lambda';
import { SecretsManagerClient } from '@aws-sdk/client-secrets-manager';
import { SFNClient } from '@aws-sdk/client-sfn';
import type { Runtime } from '../shared/engine/runtime.ts';
import { KINDS } from '../shared/kinds/registry.ts';
import { Clock } from '../shared/model/clock.ts';
import type { FileStore } from '../shared/store/files.ts';
import { SecretsManagerStore } from '../shared/store/secrets.ts';
import { publishToBus } from './aws-events.ts';
import { environmentSchema } from './environment.ts';
import { createRuntime } from './runtime.ts';
import { installedTool } from './tools.ts';

// The SDK's default is to wait for ever, which would turn one dead socket into a Lambda timeout.
const CLIENT = {
  cacheMiddleware: true,
  requestHandler: { connectionTimeout: 3000, requestTimeout: 8000, throwOnRequestTimeout: true },
};

/** The runtime of a function running in Lambda. */
export function awsRuntime(): Runtime {
  const environment = environmentSchema.parse(process.env);
  const eventBridge = new EventBridgeClient(CLIENT);
  let files: Promise<FileStore> | undefined;
  return createRuntime(environment, {
    dynamodb: new DynamoDBClient(CLIENT),
    sfn: new SFNClient(CLIENT),
    // An inquiry takes as long as its host does.
    lambda: new LambdaClient({ requestHandler: { ...CLIENT.requestHandler, requestTimeout: 27_000 } }),
    secrets: new SecretsManagerStore(new SecretsManagerClient(CLIENT), environment.SECRET_PREFIX),
    files: () => (files ??= import('./aws-files.ts').then(({ awsFiles }) => awsFiles(environment))),
    publish: (events) => publishToBus(eventBridge, environment.EVENT_BUS_NAME, events),
    toolFor: installedTool,
    kinds: KINDS,
    clock: new Clock(),
    log: new Logger({ serviceName: 'slipway' }),
  });
}
