import {
  DescribeExecutionCommand,
  paginateListExecutions,
  StartExecutionCommand,
  type ExecutionStatus,
  type SFNClient,
} from '@aws-sdk/client-sfn';
import { isErrorNamed } from '../model/errors.ts';
import type { Machine, MachineName } from '../model/phases.ts';
import type { LockedRecord } from '../store/records.ts';
import type { Ticket } from './control.ts';

export interface ExecutionState {
  readonly status: ExecutionStatus | 'MISSING';
  readonly cause?: string;
}

export function ticketOf({ name, open, epoch }: LockedRecord): Ticket {
  return { cluster: name, operation: open.id, epoch };
}

/** Voids every ticket given out so far, and names the execution that is to continue. */
export function passToNewExecution(record: LockedRecord, machine: Machine = record.open.machine): void {
  record.epoch += 1;
  record.open.machine = machine;
  record.open.execution = `${record.open.id}-${record.epoch}`;
}

/** The one place that speaks to Step Functions. */
export class Executions {
  readonly #client: SFNClient;
  readonly #machineArnPrefix: string;

  /** A machine's ARN is the prefix and its name. */
  constructor(client: SFNClient, machineArnPrefix: string) {
    this.#client = client;
    this.#machineArnPrefix = machineArnPrefix;
  }

  /** Starts the execution that the record names. Starting it twice starts it once. */
  start(record: LockedRecord): Promise<void> {
    return this.startNamed(record.open.machine, record.open.execution, ticketOf(record));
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

  /** `MISSING` only when Step Functions says so. Any other error, throttling included, is thrown. */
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

  /** The names of a machine's running executions: one call where describing each would take a thousand. */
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
