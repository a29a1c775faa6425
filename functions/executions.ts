import {
  DescribeExecutionCommand,
  paginateListExecutions,
  StartExecutionCommand,
  type SFNClient,
} from '@aws-sdk/client-sfn';
import type { Ticket } from '../shared/engine/operations/control.ts';
import type { Executions, ExecutionState } from '../shared/engine/operations/executions.ts';
import { isErrorNamed } from '../shared/model/errors.ts';
import type { Machine, MachineName } from '../shared/model/phases.ts';
import type { LockedRecord } from '../shared/store/records.ts';

/** The one place that speaks to Step Functions. */
export class SfnExecutions implements Executions {
  readonly #client: SFNClient;
  readonly #machineArnPrefix: string;

  /** A machine's ARN is the prefix and its name. */
  constructor(client: SFNClient, machineArnPrefix: string) {
    this.#client = client;
    this.#machineArnPrefix = machineArnPrefix;
  }

  start({ name, open, epoch }: LockedRecord): Promise<void> {
    const ticket: Ticket = { cluster: name, operation: open.id, epoch };
    return this.startNamed(open.machine, open.execution, ticket);
  }

  async startNamed(machine: MachineName, name: string, ticket: object): Promise<void> {
    try {
      await this.#client.send(
        new StartExecutionCommand({
          stateMachineArn: this.#machineArnPrefix + machine,
          name,
          input: JSON.stringify({ resume: ticket }),
        }),
      );
    } catch (error) {
      if (!isErrorNamed(error, 'ExecutionAlreadyExists')) throw error;
    }
  }

  async describe(machine: MachineName, name: string): Promise<ExecutionState> {
    const executionArn = `${this.#machineArnPrefix.replace(':stateMachine:', ':execution:')}${machine}:${name}`;
    try {
      const {
        status = 'RUNNING',
        cause,
        error,
      } = await this.#client.send(new DescribeExecutionCommand({ executionArn }));
      return { status, cause: cause ?? error };
    } catch (error) {
      if (isErrorNamed(error, 'ExecutionDoesNotExist')) return { status: 'MISSING' };
      throw error;
    }
  }

  async running(machine: Machine): Promise<Set<string>> {
    const names = new Set<string>();
    const pages = paginateListExecutions(
      { client: this.#client, pageSize: 1000 },
      { stateMachineArn: this.#machineArnPrefix + machine, statusFilter: 'RUNNING' },
    );
    for await (const page of pages) {
      for (const { name = '' } of page.executions ?? []) names.add(name);
    }
    return names;
  }
}
