/** The synthesized stack in memory: the real machines and handlers, on a clock that moves only when a machine waits. */
import { ListExecutionsCommand, StopExecutionCommand } from '@aws-sdk/client-sfn';
import { onTestFinished } from 'vitest';
import type { StepEvent } from '../../functions/step/event.ts';
import { Clock } from '../../shared/model/clock.ts';
import type { SlipwayEvent } from '../../shared/model/events.ts';
import { valueAt } from '../../shared/model/json.ts';
import { kindNamed, type Kind, type Kinds } from '../../shared/model/kind.ts';
import type { Operation } from '../../shared/model/operation.ts';
import type { Simulator, SimulatorOptions } from '../../shared/model/simulator.ts';
import { folderIn } from '../../shared/sdk/simulator/records.ts';
import { unpack } from '../../shared/store/packing.ts';
import type { Interceptor } from '../local/lambdas.ts';
import { jsonLinesLog } from '../local/log.ts';
import { connectSimulator, toolFor } from '../local/sandbox.ts';
import { startStack, type StackOptions } from '../local/stack.ts';
import { readTemplate } from '../local/template.ts';
import { TestClient } from './client.ts';
import { MemoryCheckServices } from './memory-check-services.ts';
import { MemoryFileStore } from './memory-files.ts';
import { MemorySecretStore } from './memory-secrets.ts';
import { VirtualTime } from './virtual-time.ts';

export interface HarnessOptions {
  readonly kinds: Kinds;
  /**
   * The names of the kinds whose simulators run, each with a connection `sandbox-<kind>`.
   * @default - every kind that has one
   */
  readonly simulate?: readonly string[];
  /** For real hosts and programs: uses a real clock, sped up by this factor, in place of virtual time. */
  readonly timeScale?: number;
  /** The simulators alone work this many times as fast. */
  readonly vendorTimeScale?: number;
  /** The simulators keep their state here, each in a folder named for its kind. */
  readonly vendorFolder?: string;
}

/** Over eight hours of ticks. */
const MOST_TICKS = 500;

const template = readTemplate();

export class Harness extends TestClient {
  readonly clock: Clock;
  readonly files: MemoryFileStore;
  readonly checkServices: MemoryCheckServices = new MemoryCheckServices();
  readonly events: SlipwayEvent[] = [];
  readonly logs: string[] = [];
  /** Set it to watch, repeat or break the functions' invocations. */
  intercept?: Interceptor;
  protected readonly secretStore = new MemorySecretStore();

  readonly #time = new VirtualTime();
  readonly #isVirtual: boolean;
  readonly #simulators: Record<string, Simulator> = {};
  /** The invocations that the tick has started and does not wait for. */
  readonly #scheduled = new Set<Promise<unknown>>();
  /** Every event and result of a step, and every response of the API. */
  readonly #traffic: string[] = [];
  #isClosed = false;

  constructor(timeScale?: number) {
    super();
    this.#isVirtual = timeScale === undefined;
    this.clock = this.#isVirtual ? new Clock(1, this.#time.now) : new Clock(timeScale);
    this.files = new MemoryFileStore(this.clock);
  }

  async open({ kinds, simulate, vendorTimeScale = 1, vendorFolder }: HarnessOptions): Promise<void> {
    this.stack = await startStack(this.stackOptions(kinds));
    const clock = new Clock(this.clock.timeScale * vendorTimeScale, this.clock.now);
    const simulated =
      simulate?.map((name) => kindNamed(kinds, name)) ?? kinds.filter((kind) => kind.simulator);
    for (const kind of simulated) {
      const simulator = await startSimulator(kind, { clock, folder: folderIn(vendorFolder, kind.name) });
      this.#simulators[kind.name] = simulator;
      await connectSimulator(this.stack, kind.name, simulator);
    }
  }

  async close(): Promise<void> {
    if (this.#isClosed) return;
    this.#isClosed = true;
    await this.stack.close();
    await Promise.all(Object.values(this.#simulators).map((simulator) => simulator.close()));
  }

  simulator<Specific extends Simulator = Simulator>(kind: string): Specific {
    return this.#simulators[kind] as Specific;
  }

  /** Moves the clock on, without a tick. */
  pass(seconds: number): void {
    this.#time.pass(seconds);
  }

  /** Lets the executions end, and ticks as the schedule would for as long as the operation is running. */
  async finished({ id }: { readonly id: string }): Promise<Operation> {
    for (let ticks = 0; ticks < MOST_TICKS; ticks += 1) {
      await this.idle();
      const operation = await this.call<Operation>('GET', `operations/${id}`);
      if (operation.status !== 'running') return operation;
      this.pass(60);
      await this.tick();
    }
    throw new Error(`Operation ${id} is stuck. The log ends:\n${this.logs.slice(-5).join('\n')}`);
  }

  /** Resolves when the steps that the tick started, and all executions, have ended. */
  async idle(): Promise<void> {
    await Promise.allSettled(this.#scheduled);
    await this.stack.stepFunctions.idle();
  }

  /** Runs the tick function once, and returns its report. */
  tick(): Promise<unknown> {
    return this.stack.invoke('-tick', {});
  }

  /** Moves the clock to this time, ticks, and lets all that the tick started come to an end. */
  async tickAt(time: string | number): Promise<unknown> {
    this.#time.passUntil(new Date(time).getTime());
    const report = await this.tick();
    await this.idle();
    return report;
  }

  /** Calls `act` once, before the first step that `isTime` accepts. The machine waits for it. */
  once(isTime: (event: StepEvent) => boolean, act: (event: StepEvent) => unknown): void {
    const earlier = this.intercept;
    let hasActed = false;
    this.intercept = async (name, event, invoke) => {
      if (name === 'step' && !hasActed && isTime(event as StepEvent)) {
        hasActed = true;
        await act(event as StepEvent);
      }
      return earlier ? earlier(name, event, invoke) : invoke();
    };
  }

  /** "Stop execution" in the AWS console, on whatever is running. */
  async stopExecutions(): Promise<void> {
    const { sfn } = this.stack.clients;
    for (const { arn } of template.machines) {
      const { executions = [] } = await sfn.send(new ListExecutionsCommand({ stateMachineArn: arn }));
      for (const { executionArn } of executions) await sfn.send(new StopExecutionCommand({ executionArn }));
    }
  }

  /** Every item in the table as text, compressed ones unpacked. */
  async items(): Promise<string[]> {
    const items: string[] = [];
    for await (const item of this.stack.database.items()) {
      const packed = valueAt(item, ['body', 'B']);
      const unpacked = typeof packed === 'string' ? unpack(Buffer.from(packed, 'base64')) : '';
      items.push(JSON.stringify(item) + unpacked);
    }
    return items;
  }

  /** All that Slipway has stored, logged, passed between states, published or sent in a response. */
  async everythingVisible(): Promise<string> {
    return [...(await this.items()), ...this.logs, ...this.#traffic, JSON.stringify(this.events)].join('\n');
  }

  protected stackOptions(kinds: Kinds): StackOptions {
    return {
      template,
      kinds,
      clock: this.clock,
      log: jsonLinesLog((line) => this.logs.push(line)),
      secrets: this.secretStore,
      files: async () => this.files,
      checkServices: async () => this.checkServices,
      publish: async (events) => void this.events.push(...events),
      toolFor: (name, connection) => toolFor(this.#simulators, name, connection),
      waitFor: (seconds) => {
        this.#time.wait(seconds);
        return this.#isVirtual ? 0 : (seconds * 1000) / this.clock.timeScale;
      },
      retryDelayMs: 0,
      intercept: async (name, event, invoke) => {
        const invocation = this.intercept ? this.intercept(name, event, invoke) : invoke();
        if (name === 'step' && (event as StepEvent).task === 'attend') this.#scheduled.add(invocation);
        const result = await invocation.finally(() => this.#scheduled.delete(invocation));
        this.#traffic.push(JSON.stringify(name === 'api' ? result : [event, result]));
        return result;
      },
      interceptAws: (_name, service) => (action, input) =>
        this.#time.aroundTableCall(input, () => service(action, input)),
    };
  }
}

/** Call it inside a test. The harness is closed when the test ends. */
export async function startHarness(options: HarnessOptions): Promise<Harness> {
  const harness = new Harness(options.timeScale);
  await harness.open(options);
  onTestFinished(() => harness.close());
  return harness;
}

export function startSimulator({ name, simulator }: Kind, options: SimulatorOptions): Promise<Simulator> {
  if (!simulator) throw new Error(`The kind ${name} has no simulator to run against.`);
  return simulator(options);
}
