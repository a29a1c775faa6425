/** The harness of `slipway/testing`, with the built-in kinds, and with ways to make AWS itself misbehave. */
import { DescribeExecutionCommand, StartExecutionCommand } from '@aws-sdk/client-sfn';
import { onTestFinished } from 'vitest';
import type { StackOptions } from '../../infra/local/stack.ts';
import { readTemplate, type Template } from '../../infra/local/template.ts';
import * as testing from '../../infra/testing/harness.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import type { Kinds } from '../../shared/model/kind.ts';

export interface HarnessOptions extends Partial<testing.HarnessOptions> {
  /** Run in place of the synthesized state machines. */
  machines?: Template['machines'];
}

const template = readTemplate();

/** Closed when the test ends. */
export async function startHarness(options: HarnessOptions = {}) {
  const harness = new Harness(options.timeScale);
  await harness.open(options);
  onTestFinished(() => harness.close());
  return harness;
}

export class Harness extends testing.Harness {
  readonly secrets = this.secretStore.values;
  /** While set, a read that names no version gets the value from before the last write. */
  areSecretsStale = false;
  isBusDown = false;
  /** Set it to watch, repeat or break AWS calls. */
  interceptAws?: (
    service: string,
    action: string,
    input: any,
    call: () => Promise<unknown>,
  ) => Promise<unknown>;
  #machines = template.machines;
  #executionsStarted = 0;

  override open({ kinds = KINDS, simulate = ['hopsworks'], machines, ...rest }: HarnessOptions) {
    this.#machines = machines ?? template.machines;
    return super.open({ kinds, simulate, ...rest });
  }

  /** "Start execution" in the AWS console. Returns the execution once it has ended. */
  async execute(machine: string, input: unknown) {
    this.#executionsStarted += 1;
    const { executionArn } = await this.stack.clients.sfn.send(
      new StartExecutionCommand({
        stateMachineArn: this.#machines.find(({ arn }) => arn.endsWith(`-${machine}`))!.arn,
        name: `by-hand-${this.#executionsStarted}`,
        input: JSON.stringify(input),
      }),
    );
    await this.idle();
    return this.stack.clients.sfn.send(new DescribeExecutionCommand({ executionArn }));
  }

  protected override stackOptions(kinds: Kinds): StackOptions {
    const options = super.stackOptions(kinds);
    const store = this.secretStore;
    return {
      ...options,
      template: { ...template, machines: this.#machines },
      secrets: {
        get: (name, version) =>
          this.#through('secrets', 'get', { name, version }, () => this.#readSecret(name, version)),
        put: (name, value) => this.#through('secrets', 'put', { name }, () => store.put(name, value)),
        delete: (name) => this.#through('secrets', 'delete', { name }, () => store.delete(name)),
      },
      publish: async (events) => {
        if (this.isBusDown) throw new Error('The bus is down.');
        await options.publish(events);
      },
      interceptAws: (name, service) => {
        const call = options.interceptAws!(name, service);
        return (action, input) => this.#through(name, action, input, () => call(action, input));
      },
    };
  }

  async #readSecret(name: string, version: string | undefined) {
    const isStale = this.areSecretsStale && version === undefined && this.secrets.has(name);
    const earlier = isStale ? this.secretStore.versions.get(name)?.at(-2) : undefined;
    return earlier ?? this.secretStore.get(name, version);
  }

  #through<Result>(service: string, action: string, input: unknown, call: () => Promise<Result>) {
    return (this.interceptAws?.(service, action, input, call) ?? call()) as Promise<Result>;
  }
}
