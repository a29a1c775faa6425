import type { ExecutionStatus } from '@aws-sdk/client-sfn';
import type { Machine, MachineName } from '../../model/phases.ts';
import type { LockedRecord } from '../../store/records.ts';

export interface ExecutionState {
  readonly status: ExecutionStatus | 'MISSING';
  readonly cause?: string;
}

/** What the engine asks of Step Functions. */
export interface Executions {
  /** Starts the execution that the record names. Starting it twice starts it once. */
  start(record: LockedRecord): Promise<void>;
  startNamed(machine: MachineName, name: string, ticket: object): Promise<void>;
  /** `MISSING` only when Step Functions says so. Any other error, throttling included, is thrown. */
  describe(machine: MachineName, name: string): Promise<ExecutionState>;
  /** The names of a machine's running executions: one call where describing each would take a thousand. */
  running(machine: Machine): Promise<Set<string>>;
}

/** Voids every ticket given out so far, and names the execution that is to continue. */
export function passToNewExecution(record: LockedRecord, machine: Machine = record.open.machine): void {
  record.epoch += 1;
  record.open.machine = machine;
  record.open.execution = `${record.open.id}-${record.epoch}`;
}
