/** The few Step Functions calls that Slipway makes, served by aws-local-stepfunctions. */
import { StateMachine } from 'aws-local-stepfunctions';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import { messageOf } from '../../shared/model/errors.ts';
import { valueAt } from '../../shared/model/json.ts';
import { AwsError } from './clients.ts';
import type { Definition, Template } from './template.ts';

// aws-local-stepfunctions needs this, and Node 20 lacks it.
if (!('withResolvers' in Promise)) {
  Object.defineProperty(Promise, 'withResolvers', {
    configurable: true,
    value(): object {
      const resolvers = {};
      const promise = new Promise((resolve, reject) => Object.assign(resolvers, { resolve, reject }));
      return { ...resolvers, promise };
    },
  });
}

export interface StepFunctionsOptions {
  readonly machines: Template['machines'];
  invoke(functionArn: string, event: unknown): Promise<unknown>;
  /** How many real milliseconds a Wait state of so many seconds lasts. */
  waitFor(seconds: number): number;
  /** Replaces the definitions' own delays between retries. */
  readonly retryDelayMs?: number;
}

interface Outcome {
  readonly status: 'RUNNING' | 'SUCCEEDED' | 'FAILED' | 'ABORTED';
  readonly output?: string;
  readonly error?: string;
  readonly cause?: string;
}

type ExecutionDescription = z.infer<typeof startSchema> & z.infer<typeof executionSchema> & Outcome;

interface Running {
  readonly description: ExecutionDescription;
  readonly ended: Promise<void>;
  abort(): void;
}

type RunOptions = NonNullable<Parameters<StateMachine['run']>[1]>;
type Payload = Parameters<StateMachine['run']>[0];

const PAYLOAD_LIMIT_BYTES = 256 * 1024;
const listSchema = z.object({ stateMachineArn: z.string() });
const startSchema = listSchema.extend({ name: z.string(), input: z.string().default('{}') });
const secondsSchema = z.int().min(0);
const executionSchema = z.object({ executionArn: z.string() });

/** Executions live in memory. After a restart the tick finds them missing, and starts them again. */
export class LocalStepFunctions {
  readonly #options: StepFunctionsOptions;
  readonly #running = new Map<string, Running>();
  readonly #ended = new LRUCache<string, ExecutionDescription>({ max: 2000 });
  #isClosed = false;

  constructor(options: StepFunctionsOptions) {
    this.#options = options;
  }

  async call(action: string, input: unknown): Promise<unknown> {
    switch (action) {
      case 'StartExecution':
        return this.#start(startSchema.parse(input));
      case 'DescribeExecution':
        return this.#describe(executionSchema.parse(input).executionArn);
      case 'ListExecutions': {
        const { stateMachineArn } = listSchema.parse(input);
        const running = [...this.#running.values()].map(({ description }) => description);
        return { executions: running.filter((execution) => execution.stateMachineArn === stateMachineArn) };
      }
      case 'StopExecution': {
        const execution = this.#running.get(executionSchema.parse(input).executionArn);
        execution?.abort();
        return execution?.ended;
      }
      default:
        throw new AwsError('UnknownOperationException', `${action} is not served locally.`);
    }
  }

  /** Resolves when no execution is running. */
  async idle(): Promise<void> {
    while (this.#running.size > 0) await Promise.all([...this.#running.values()].map(({ ended }) => ended));
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const execution of this.#running.values()) execution.abort();
    await this.idle();
  }

  #describe(executionArn: string): ExecutionDescription {
    // The tick must not mistake an execution that `close` aborted for one that a person stopped.
    if (this.#isClosed) throw new AwsError('ServiceUnavailable', 'The service is stopping.');
    const found = this.#running.get(executionArn)?.description ?? this.#ended.get(executionArn);
    if (!found) throw new AwsError('ExecutionDoesNotExist', `There is no execution ${executionArn}.`);
    return found;
  }

  #start({ stateMachineArn, name, input }: z.infer<typeof startSchema>): { executionArn: string } {
    if (this.#isClosed) throw new AwsError('ServiceUnavailable', 'The service is stopping.');
    const machine = this.#options.machines.find(({ arn }) => arn === stateMachineArn);
    if (!machine) throw new AwsError('StateMachineDoesNotExist', `There is no machine ${stateMachineArn}.`);
    const executionArn = `${stateMachineArn.replace(':stateMachine:', ':execution:')}:${name}`;
    const running = this.#running.get(executionArn);
    if (running?.description.input === input) return { executionArn };
    if (running || this.#ended.has(executionArn))
      throw new AwsError('ExecutionAlreadyExists', `${name} exists.`);

    assertPayloadSize(input);
    const description = { executionArn, stateMachineArn, name, input, status: 'RUNNING' } as const;
    this.#running.set(executionArn, this.#run(machine.definition, description));
    return { executionArn };
  }

  #run(definition: Definition, description: ExecutionDescription): Running {
    const { executionArn, name, input } = description;
    const stop = new AbortController();
    // The template's definitions are validated by tests, and doing so here would cost every execution.
    const machine = new StateMachine(definition as never, { validationOptions: { noValidate: true } });
    const { abort, result, eventLogs } = machine.run(JSON.parse(input) as Payload, {
      context: { Execution: { Id: executionArn, Name: name } },
      overrides: this.#overrides(definition, stop.signal),
    });
    stop.signal.addEventListener('abort', abort);
    void drain(eventLogs);

    const end = (outcome: Outcome): void => {
      this.#running.delete(executionArn);
      this.#ended.set(executionArn, { ...description, ...outcome });
    };
    const ended = result.then(
      (output) => end({ status: 'SUCCEEDED', output: JSON.stringify(output) }),
      (error: unknown) => end(stop.signal.aborted ? { status: 'ABORTED' } : failureOf(error)),
    );
    return { description, ended, abort: () => stop.abort() };
  }

  /** Every Task gets a handler here. One without would call the real Lambda service. */
  #overrides({ States }: Definition, stopped: AbortSignal): RunOptions['overrides'] {
    const options = this.#options;
    const overrides = { taskResourceLocalHandlers: {}, waitTimeOverrides: {}, retryIntervalOverrides: {} };
    let lastOutput: unknown;

    for (const [name, { Type, Resource = '', SecondsPath = '' }] of Object.entries(States)) {
      if (Type === 'Wait') {
        const get = (): number =>
          options.waitFor(secondsSchema.parse(valueAt(lastOutput, SecondsPath.split('.').slice(1))));
        Object.defineProperty(overrides.waitTimeOverrides, name, { get });
      }
      if (Type !== 'Task') continue;
      Reflect.set(overrides.retryIntervalOverrides, name, options.retryDelayMs);
      Reflect.set(overrides.taskResourceLocalHandlers, name, async (event: unknown) => {
        // An abort during a retry's delay would otherwise run the remaining retries.
        stopped.throwIfAborted();
        lastOutput = await options.invoke(Resource, event);
        assertPayloadSize(JSON.stringify(lastOutput));
        return lastOutput;
      });
    }
    return overrides;
  }
}

function assertPayloadSize(json: string): void {
  if (Buffer.byteLength(json) > PAYLOAD_LIMIT_BYTES)
    throw new AwsError('ValidationException', 'The payload is over 256 KiB.');
}

function failureOf(error: unknown): Outcome {
  const cause = error instanceof Error && error.cause instanceof Error ? error.cause : error;
  return { status: 'FAILED', error: cause instanceof Error ? cause.name : 'Error', cause: messageOf(cause) };
}

/** aws-local-stepfunctions buffers its events until they are read. */
async function drain(events: AsyncIterator<unknown>): Promise<void> {
  while (!(await events.next()).done);
}
