/** The bundled functions and the synthesized definitions on moto, behind one endpoint that notes every call. */
import { once } from 'node:events';
import { createServer, request as httpRequest } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { toApiEvent } from '../../infra/local/gateway.ts';
import { SIMULATORS } from '../support/simulators.ts';
import { Clock } from '../../shared/model/clock.ts';
import { Harness } from '../support/harness.ts';
import { startFunction } from './functions.ts';
import { isAllowedIn, needOf, type Need } from './iam.ts';
import { ACCOUNT, arnOf, BUCKET, DEFAULT, REGION, resourcesOf, TABLE, type Deployment } from './resources.ts';
import { startMoto } from './tools.ts';

const VENDOR_TIME_SCALE = 10;
const TARGETS = {
  states: 'AWSStepFunctions',
  dynamodb: 'DynamoDB_20120810',
  events: 'AWSEvents',
  secretsmanager: 'secretsmanager',
  monitoring: 'GraniteServiceVersion20100801',
};

interface Reply {
  status: number;
  headers: object;
  body: string | Buffer;
}

export class Cloud extends Harness {
  readonly needs: Need[] = [];
  readonly functions: Record<string, Awaited<ReturnType<typeof startFunction>>> = {};
  /** Returns true for a call that is to be refused. */
  refuses?: (need: Need) => boolean;
  /** Lambda's reply for each function that a check may invoke, by its ARN. moto runs functions only in Docker. */
  readonly userFunctions: Record<string, (event: object) => Reply | Promise<Reply>> = {};
  readonly compositeAlarms: { AlarmName: string; AlarmArn: string; StateValue: string }[] = [];
  #deployment = DEFAULT;
  #moto!: Awaited<ReturnType<typeof startMoto>>;
  readonly #vendors = {};
  /** moto's conditional writes are not atomic between its threads. */
  readonly #oneAtATime = pLimit(1);
  readonly #deletedSecrets = new Set<string>();
  #startedByHand = 0;
  #endpoint!: string;
  #stepOverrides!: object;
  readonly #server = createServer((incoming, outgoing) => {
    void this.#serve(incoming)
      .catch((error) => ({ status: 500, headers: {}, body: String(error.stack) }))
      .then(({ status, headers, body }) => outgoing.writeHead(status, headers).end(body));
  });

  async deploy(kinds: string[], overrides: (endpoint: string) => object) {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    const { port } = this.#server.address() as AddressInfo;
    this.#endpoint = `http://127.0.0.1:${port}`;
    this.#stepOverrides = overrides(this.#endpoint);
    this.#moto = await startMoto(port);

    const [{ KeySchema, AttributeDefinitions, GlobalSecondaryIndexes, BillingMode }] =
      resourcesOf('AWS::DynamoDB::Table');
    await this.aws('dynamodb', 'CreateTable', {
      TableName: TABLE,
      KeySchema,
      AttributeDefinitions,
      GlobalSecondaryIndexes,
      BillingMode,
    });
    await this.aws('events', 'CreateEventBus', resourcesOf('AWS::Events::EventBus')[0]);
    for (const { StateMachineName: name, DefinitionString: definition } of resourcesOf(
      'AWS::StepFunctions::StateMachine',
    )) {
      await this.aws('states', 'CreateStateMachine', {
        name,
        definition,
        roleArn: `arn:aws:iam::${ACCOUNT}:role/machine`,
      });
    }
    await this.#forward('PUT', `/${BUCKET}`, { authorization: signedFor('s3') }, '');

    await this.updateFunctions(DEFAULT);
    for (const kind of kinds) {
      this.#vendors[kind] = await SIMULATORS[kind]({ clock: new Clock(VENDOR_TIME_SCALE) });
      await this.setConnection(`sandbox-${kind}`, this.#vendors[kind].connection);
    }
  }

  /** Starts the functions, or starts them again, with a deployment's environment. */
  async updateFunctions(deployment: Deployment) {
    this.#deployment = deployment;
    for (const name of ['api', 'step', 'tick']) {
      this.functions[name]?.stop();
      const overrides = name === 'step' ? this.#stepOverrides : {};
      this.functions[name] = await startFunction(name, this.#endpoint, overrides, deployment);
    }
  }

  override async close() {
    for (const { stop } of [this.#moto, ...Object.values(this.functions)]) stop();
    this.#server.close().closeAllConnections();
    await Promise.all(Object.values<any>(this.#vendors).map((vendor) => vendor.close()));
  }

  override simulator(kind: string) {
    return this.#vendors[kind];
  }

  override async request(method: string, target: string, body?: unknown, headers = {}, caller = 'tester') {
    if (target.startsWith('/v1/plans/')) await sleep(100);
    const routeKeys = resourcesOf('AWS::ApiGatewayV2::Route').map(({ RouteKey }) => RouteKey);
    const bytes = Buffer.from(body === undefined ? '' : JSON.stringify(body));
    const response = await this.functions.api.invoke(
      toApiEvent(routeKeys, { method, target, headers, body: bytes, caller }),
    );
    return { status: response.statusCode, headers: response.headers, body: JSON.parse(response.body) };
  }

  /** No tick runs meanwhile, so the machines have to get there by themselves. */
  override async finished({ id }) {
    for (let poll = 0; poll < 600; poll += 1) {
      const operation = await this.call('GET', `operations/${id}`);
      if (operation.status !== 'running') return operation;
      await sleep(1000);
    }
    throw new Error(`${id} is stuck.\n${this.functions.step.output.join('').slice(-3000)}`);
  }

  override tick() {
    return this.functions.tick.invoke({});
  }

  override async execute(machine: string, input: unknown) {
    const request = {
      stateMachineArn: arnOf('states', `stateMachine:slipway-${machine}`),
      name: `by-hand-${(this.#startedByHand += 1)}`,
    };
    const { executionArn } = await this.aws('states', 'StartExecution', {
      ...request,
      input: JSON.stringify(input),
    });
    for (;;) {
      const execution = await this.aws('states', 'DescribeExecution', { executionArn });
      if (execution.status !== 'RUNNING') return execution;
      await sleep(500);
    }
  }

  async aws(service: string, action: string, input: object, region = REGION) {
    const headers = {
      authorization: signedFor(service, region),
      'x-amz-target': `${TARGETS[service]}.${action}`,
      'content-type': 'application/x-amz-json-1.0',
    };
    const { status, body } = await this.#forward('POST', '/', headers, JSON.stringify(input));
    if (status !== 200) throw new Error(`${action}: ${String(body)}\n${this.#moto.log()}`);
    return JSON.parse(String(body));
  }

  async #serve(incoming) {
    const url = new URL(incoming.url, 'http://127.0.0.1');
    const body = await buffer(incoming);
    const json = (value, status = 200, headers = {}) => ({
      status,
      headers,
      body: JSON.stringify(value ?? null),
    });
    if (url.pathname.startsWith('/tools/')) {
      const tools = Object.assign({}, ...Object.values<any>(this.#vendors).map((vendor) => vendor.tools));
      return json(
        await tools[url.pathname.split('/')[2]](JSON.parse(String(body)), new AbortController().signal),
      );
    }

    const credential =
      url.searchParams.get('X-Amz-Credential') ??
      /Credential=([^,]+)/.exec(incoming.headers.authorization)![1];
    const [caller, , region, service] = credential.split('/');
    const target = incoming.headers['x-amz-target'] ?? '';
    const input = service === 's3' ? undefined : JSON.parse(String(body));
    if (caller in this.functions) {
      const need = { caller, ...needOf(service, incoming.method, url, target, input, region) };
      this.needs.push(need);
      if (this.refuses?.(need)) return json({ __type: 'Refused' }, 400);
      // What a check calls is held to the role there and then, as a denial is one of its outcomes.
      const userFunction = this.userFunctions[need.resource];
      if ((userFunction || service === 'monitoring') && !(await isAllowedIn(this.#deployment, need))) {
        const message = `${caller} is not authorized to perform: ${need.action} on resource: ${need.resource}`;
        return json({ message }, 403, { 'x-amzn-errortype': 'AccessDeniedException' });
      }
      if (userFunction) return userFunction(input);
    }

    // Secrets Manager refuses a new value for a secret that is being deleted, and moto does not.
    if (target.endsWith('.DeleteSecret')) this.#deletedSecrets.add(input.SecretId);
    if (target.endsWith('.RestoreSecret')) this.#deletedSecrets.delete(input.SecretId);
    if (target.endsWith('.PutSecretValue') && this.#deletedSecrets.has(input.SecretId))
      return json({ __type: 'InvalidRequestException' }, 400);

    if (service === 'lambda') {
      const result = this.functions.step.invoke(input);
      if (incoming.headers['x-amz-invocation-type'] === 'Event')
        return (result.catch(() => undefined), json(undefined, 202));
      return result.then(json, (error) =>
        json({ errorType: 'Error', errorMessage: error.message }, 200, {
          'x-amz-function-error': 'Unhandled',
        }),
      );
    }
    // moto has no composite alarms. CloudWatch returns them only to a call that names their type.
    if (service === 'monitoring' && input.AlarmTypes?.includes('CompositeAlarm')) {
      const named = this.compositeAlarms.filter(({ AlarmName }) => input.AlarmNames.includes(AlarmName));
      return json({ CompositeAlarms: named });
    }
    return this.#forward(
      incoming.method,
      incoming.url,
      { authorization: signedFor(service), ...incoming.headers },
      body,
    );
  }

  #forward(method, path, { expect: _expect, ...headers }: any, body) {
    return this.#oneAtATime(async () => {
      const outgoing = httpRequest(this.#moto.url + path, { method, headers, agent: false });
      const [response] = await once(outgoing.end(body), 'response');
      const { connection: _connection, 'transfer-encoding': _encoding, ...kept } = response.headers;
      return { status: response.statusCode, headers: kept, body: await buffer(response) };
    });
  }
}

/** moto picks the service by the credential's scope, and checks no signature. */
function signedFor(service, region = REGION) {
  return `AWS4-HMAC-SHA256 Credential=test/20300101/${region}/${service}/aws4_request, SignedHeaders=host, Signature=0`;
}
