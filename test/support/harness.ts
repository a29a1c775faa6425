import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { DescribeExecutionCommand, StartExecutionCommand, StopExecutionCommand } from '@aws-sdk/client-sfn';
import { onTestFinished } from 'vitest';
import type { JsonService } from '../../infra/local/clients.ts';
import type { Interceptor } from '../../infra/local/lambdas.ts';
import { jsonLinesLog } from '../../infra/local/log.ts';
import { connectSimulator, toolFor } from '../../infra/local/sandbox.ts';
import { startStack, type LocalStack } from '../../infra/local/stack.ts';
import { readTemplate, type Template } from '../../infra/local/template.ts';
import { SIMULATORS } from './simulators.ts';
import type { Simulator } from '../../shared/model/simulator.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { Clock } from '../../shared/model/clock.ts';
import type { Cluster } from '../../shared/model/cluster.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import type { SlipwayEvent } from '../../shared/model/events.ts';
import type { Kinds } from '../../shared/model/kind.ts';
import type { Operation } from '../../shared/model/operation.ts';
import type { Plan } from '../../shared/model/plan.ts';
import { unpack } from '../../shared/store/packing.ts';
import { MemoryFileStore } from './memory-files.ts';

export interface HarnessOptions {
  /** The kinds whose simulators run, each with a connection `sandbox-<kind>`. */
  simulate?: string[];
  kinds?: Kinds;
  /** For real hosts and programs, which take real time: the clock runs, this many times too fast. */
  timeScale?: number;
  /** The simulators alone work this many times as fast. */
  vendorTimeScale?: number;
  /** The simulators keep their state here, each in a folder named for its kind. */
  vendorFolder?: string;
  /** Run in place of the synthesized state machines. */
  machines?: Template['machines'];
}

const template = readTemplate();

/** The synthesized stack in memory, on a clock that moves only when a machine waits. Closed when the test ends. */
export async function startHarness(options: HarnessOptions = {}) {
  const harness = new Harness(options.timeScale);
  await harness.open(options);
  onTestFinished(() => harness.close());
  return harness;
}

export class Harness {
  #now = Date.UTC(2030, 0, 7, 12);
  readonly clock: Clock;
  readonly #isVirtual: boolean;
  readonly secrets = new Map<string, string>();
  /** While set, a read that names no version gets the value from before the last write. */
  areSecretsStale = false;
  readonly #secretVersions = new Map<string, string[]>();
  readonly files: MemoryFileStore;
  readonly events: SlipwayEvent[] = [];
  isBusDown = false;
  readonly #invocations = new Set<Promise<unknown>>();
  readonly logs: string[] = [];
  /** Every event and result of a step, and every reply of the API. */
  readonly traffic: string[] = [];
  /** Set these to watch, repeat or break invocations and AWS calls. */
  intercept?: Interceptor;
  interceptAws?: (
    service: string,
    action: string,
    input: any,
    call: () => Promise<unknown>,
  ) => Promise<unknown>;
  stack!: LocalStack;
  readonly #simulators: Record<string, Simulator> = {};
  #intentsBeingWritten = 0;
  #postponedSeconds = 0;
  #executionsStarted = 0;
  #isClosed = false;

  constructor(timeScale?: number) {
    this.#isVirtual = timeScale === undefined;
    this.clock = this.#isVirtual ? new Clock(1, () => this.#now) : new Clock(timeScale);
    this.files = new MemoryFileStore(this.clock);
  }

  async open({
    simulate = ['hopsworks'],
    kinds = KINDS,
    vendorTimeScale = 1,
    vendorFolder,
    machines = template.machines,
  }: HarnessOptions) {
    this.stack = await startStack({
      template: { ...template, machines },
      kinds,
      clock: this.clock,
      log: jsonLinesLog((line) => this.logs.push(line)),
      secrets: {
        get: (name, version) =>
          this.#through('secrets', 'get', { name, version }, async () => this.#readSecret(name, version)),
        put: (name, value) =>
          this.#through('secrets', 'put', { name }, async () => this.#writeSecret(name, value)),
        delete: (name) =>
          this.#through('secrets', 'delete', { name }, async () => void this.secrets.delete(name)),
      },
      files: async () => this.files,
      publish: async (events) => {
        if (this.isBusDown) throw new Error('The bus is down.');
        this.events.push(...events);
      },
      toolFor: (name, connection) => toolFor(this.#simulators, name, connection),
      waitFor: (seconds) => {
        this.#passBetweenIntents(seconds);
        return this.#isVirtual ? 0 : (seconds * 1000) / this.clock.timeScale;
      },
      retryDelayMs: 0,
      intercept: async (name, event, invoke) => {
        const invocation = this.intercept ? this.intercept(name, event, invoke) : invoke();
        if ((event as any).task === 'attend') this.#invocations.add(invocation);
        const result = await invocation.finally(() => this.#invocations.delete(invocation));
        this.traffic.push(JSON.stringify(name === 'api' ? result : [event, result]));
        return result;
      },
      interceptAws:
        (name, service): JsonService =>
        (action, input) =>
          this.#through(name, action, input, () => this.#notingIntent(input, () => service(action, input))),
    });
    for (const kind of simulate) {
      this.#simulators[kind] = await SIMULATORS[kind]({
        clock: new Clock(this.clock.timeScale * vendorTimeScale, this.clock.now),
        folder: vendorFolder && join(vendorFolder, kind),
      });
      await connectSimulator(this.stack, kind, this.#simulators[kind]);
    }
  }

  #readSecret(name: string, version: string | undefined) {
    if (!this.secrets.has(name)) return undefined;
    const versions = this.#secretVersions.get(name) ?? [];
    if (version !== undefined) return versions[Number(version)];
    return this.areSecretsStale && versions.length > 1 ? versions.at(-2) : this.secrets.get(name);
  }

  #writeSecret(name: string, value: string) {
    const versions = this.#secretVersions.get(name) ?? [];
    this.#secretVersions.set(name, versions);
    this.secrets.set(name, value);
    return String(versions.push(value) - 1);
  }

  #through<Answer>(service: string, action: string, input: unknown, call: () => Promise<Answer>) {
    return (this.interceptAws?.(service, action, input, call) ?? call()) as Promise<Answer>;
  }

  async #notingIntent(input: any, call: () => Promise<unknown>) {
    if (!input.Item?.open?.M?.intent?.M) return call();
    this.#intentsBeingWritten += 1;
    return call().finally(() =>
      setImmediate(() => {
        this.#intentsBeingWritten -= 1;
        this.#passBetweenIntents(0);
      }),
    );
  }

  /** Machines share the clock. One's Wait must not use up the ten seconds in which another has to send. */
  #passBetweenIntents(seconds: number) {
    this.#postponedSeconds += seconds;
    if (this.#intentsBeingWritten > 0) return;
    this.pass(this.#postponedSeconds);
    this.#postponedSeconds = 0;
  }

  async close() {
    if (this.#isClosed) return;
    this.#isClosed = true;
    await this.stack.close();
    await Promise.all(Object.values(this.#simulators).map((simulator) => simulator.close()));
  }

  simulator<Specific extends Simulator = Simulator>(kind: string) {
    return this.#simulators[kind] as Specific;
  }

  pass(seconds: number) {
    this.#now += seconds * 1000;
  }

  /** One request to the API. `body` is sent as JSON unless it is a Buffer. */
  async request(method: string, target: string, body?: unknown, headers = {}, caller = 'tester') {
    const bytes = Buffer.isBuffer(body) ? body : Buffer.from(body === undefined ? '' : JSON.stringify(body));
    const response = await this.stack.request({ method, target, headers, body: bytes, caller });
    return { status: response.statusCode, headers: response.headers, body: JSON.parse(response.body) };
  }

  /** Like `request`, but answers the body and throws a problem. */
  async call(method: string, path: string, body?: unknown, query: object = {}) {
    const search = new URLSearchParams(Object.entries(query).map(([name, value]) => [name, String(value)]));
    const response = await this.request(method, `/v1/${path}?${search.toString()}`, body);
    if (response.status >= 400)
      throw new SlipwayError(response.body.code, response.body.detail, response.body);
    return response.body;
  }

  setConnection(name: string, connection: object, query = {}) {
    return this.call('PUT', `connections/${name}`, connection, query);
  }

  get(name: string): Promise<Cluster> {
    return this.call('GET', `clusters/${name}`);
  }

  async history(name: string): Promise<Operation[]> {
    return (await this.call('GET', `clusters/${name}/operations`)).items;
  }

  async plan(manifest, query = {}): Promise<Plan> {
    return (await this.#previewed(this.call('POST', `clusters/${manifest.name}/plan`, manifest, query))).plan;
  }

  /** Checks the cluster now, as `slipway drift NAME` does, and returns it. */
  async check(name: string) {
    await this.#previewed(this.call('POST', `clusters/${name}/drift`));
    return this.get(name);
  }

  async #previewed(asked: Promise<any>) {
    let preview = await asked;
    while (preview.status === 'pending') {
      await nextTurn();
      preview = await this.call('GET', `plans/${preview.id}`);
    }
    if (preview.status === 'failed') throw new SlipwayError(preview.errorCode, preview.error);
    return preview;
  }

  /** Starts an apply and leaves it running. */
  submit(manifest, query = {}): Promise<Operation> {
    return this.call('PUT', `clusters/${manifest.name}`, manifest, query);
  }

  async apply(manifest, query = {}) {
    return this.finished(await this.submit(manifest, query));
  }

  async import(manifest, id: string) {
    return this.finished(await this.call('POST', `clusters/${manifest.name}/import`, manifest, { id }));
  }

  async run(verb: string, name: string, query = {}) {
    const [method, path] = verb === 'delete' ? ['DELETE', name] : ['POST', `${name}/${verb}`];
    return this.finished(await this.call(method, `clusters/${path}`, undefined, query));
  }

  /** Lets the executions end, and ticks as the schedule would for as long as the operation is running. */
  async finished({ id }: { id: string }): Promise<Operation> {
    for (let ticks = 0; ticks < 500; ticks += 1) {
      await this.idle();
      const operation = await this.call('GET', `operations/${id}`);
      if (operation.status !== 'running') return operation;
      this.pass(60);
      await this.tick();
    }
    throw new Error(`Operation ${id} is stuck. The log ends:\n${this.logs.slice(-5).join('\n')}`);
  }

  /** Resolves when the steps that the tick sent, and all executions, have ended. */
  async idle() {
    await Promise.allSettled(this.#invocations);
    await this.stack.stepFunctions.idle();
  }

  tick(): Promise<any> {
    return this.stack.invoke(template.schedules[0].functionArn, {});
  }

  /** Moves the clock to this time, ticks, and lets all that the tick set off come to an end. */
  async tickAt(time: string | number) {
    this.#now = Math.max(this.#now, new Date(time).getTime());
    const report = await this.tick();
    await this.idle();
    return report;
  }

  /** Calls `act` once, between two steps, as soon as `isTime` says so. The machine waits for it. */
  once(isTime: (event: any) => boolean, act: (event: any) => unknown) {
    const earlier = this.intercept;
    let hasActed = false;
    this.intercept = async (name, event, invoke) => {
      if (name === 'step' && !hasActed && isTime(event)) {
        hasActed = true;
        await act(event);
      }
      return earlier ? earlier(name, event, invoke) : invoke();
    };
  }

  /** "Start execution" in the AWS console. Answers the execution once it has ended. */
  async execute(machine: string, input: unknown) {
    this.#executionsStarted += 1;
    const { executionArn } = await this.stack.clients.sfn.send(
      new StartExecutionCommand({
        stateMachineArn: template.machines.find(({ arn }) => arn.endsWith(`-${machine}`))!.arn,
        name: `by-hand-${this.#executionsStarted}`,
        input: JSON.stringify(input),
      }),
    );
    await this.idle();
    return this.stack.clients.sfn.send(new DescribeExecutionCommand({ executionArn }));
  }

  /** "Stop execution" in the AWS console, on whatever is running. */
  async stopExecutions() {
    for (const { arn } of template.machines) {
      const { executions }: any = await this.stack.stepFunctions.call('ListExecutions', {
        stateMachineArn: arn,
      });
      for (const { executionArn } of executions)
        await this.stack.clients.sfn.send(new StopExecutionCommand({ executionArn }));
    }
  }

  /** Every item in the table as text, compressed ones unpacked. */
  async items() {
    const items: string[] = [];
    for await (const item of this.stack.database.items()) {
      const packed = (item.body as any)?.B;
      items.push(JSON.stringify(item) + (packed ? unpack(Buffer.from(packed, 'base64')) : ''));
    }
    return items;
  }

  /** All that Slipway has stored, logged, passed between states or answered. */
  async everythingVisible() {
    return [...(await this.items()), ...this.logs, ...this.traffic, JSON.stringify(this.events)].join('\n');
  }
}
