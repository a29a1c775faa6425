/** The synthesized stack, running in this process. */
import { createApiHandler } from '../../functions/api/handler.ts';
import type { ApiResponse } from '../../functions/api/response.ts';
import type { FunctionName } from '../../functions/environment.ts';
import { SfnExecutions } from '../../functions/executions.ts';
import { invokerOf } from '../../functions/invoke.ts';
import { createRuntime, type Platform } from '../../functions/runtime.ts';
import { createStepHandler } from '../../functions/step/handler.ts';
import { createTickHandler } from '../../functions/tick/handler.ts';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { routesOf } from '../../shared/model/kind-routes.ts';
import { routeKeyOf } from '../../shared/model/routes.ts';
import { createClients, type Clients, type JsonService } from './clients.ts';
import { Database } from './database.ts';
import { toApiEvent, type GatewayRequest } from './gateway.ts';
import { LocalLambdas, type Interceptor } from './lambdas.ts';
import { LocalStepFunctions, type StepFunctionsOptions } from './step-functions.ts';
import type { LocalFunction, Template } from './template.ts';

export interface StackOptions
  extends
    Omit<Platform, 'dynamodb' | 'executions' | 'invoke'>,
    Pick<StepFunctionsOptions, 'waitFor' | 'retryDelayMs'> {
  readonly template: Template;
  /** Where the table is kept. In memory when absent. */
  readonly tableFolder?: string;
  /** Called when the table could not be written. It refuses every call from then on. */
  readonly onTableFailure?: (error: Error) => void;
  readonly intercept?: Interceptor;
  /** Wraps the AWS services, so that tests can make them fail. */
  readonly interceptAws?: (name: 'dynamodb' | 'sfn', service: JsonService) => JsonService;
}

export interface LocalStack {
  readonly clients: Clients;
  readonly database: Database;
  readonly stepFunctions: LocalStepFunctions;
  request(request: GatewayRequest): Promise<ApiResponse>;
  invoke(functionArn: string, event: unknown): Promise<unknown>;
  close(): Promise<void>;
}

export async function startStack(options: StackOptions): Promise<LocalStack> {
  const { template, interceptAws = (_name, service): JsonService => service } = options;
  const database = await Database.open(template.table, options.tableFolder, options.onTableFailure);

  const functionWhere = (test: (candidate: LocalFunction) => boolean): LocalFunction => {
    const found = template.functions.find(test);
    if (!found) throw new Error('The template lacks a function that it refers to.');
    return found;
  };
  const invoke = async (arnOrName: string, event: unknown): Promise<unknown> =>
    lambdas.invoke(functionWhere(({ arn }) => arn.endsWith(arnOrName)).name, event);

  const stepFunctions = new LocalStepFunctions({ ...options, machines: template.machines, invoke });
  const clients = createClients(
    {
      dynamodb: interceptAws('dynamodb', (action, input) => database.call(action, input)),
      sfn: interceptAws('sfn', (action, input) => stepFunctions.call(action, input)),
      invoke,
    },
    { isDirect: !options.interceptAws },
  );
  const runtimeOf = (name: FunctionName): Runtime => {
    const { environment } = functionWhere((candidate) => candidate.name === name);
    return createRuntime(environment, {
      ...options,
      dynamodb: clients.dynamodb,
      executions: new SfnExecutions(clients.sfn, environment.MACHINE_ARN_PREFIX),
      invoke: invokerOf(clients.lambda),
    });
  };
  const lambdas = new LocalLambdas(
    {
      api: createApiHandler(runtimeOf('api')),
      step: createStepHandler(runtimeOf('step')),
      tick: createTickHandler(runtimeOf('tick')),
    },
    options.intercept,
  );

  // The template's routes are not used, as it was synthesized before the user's own kinds were known.
  const routeKeys = Object.values(routesOf(options.kinds)).map(routeKeyOf);

  return {
    clients,
    database,
    stepFunctions,
    invoke,
    request: async (request) => (await lambdas.invoke('api', toApiEvent(routeKeys, request))) as ApiResponse,
    async close(): Promise<void> {
      await stepFunctions.close();
      await database.close({ isClean: await lambdas.close() });
    },
  };
}
