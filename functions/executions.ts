import {
  DescribeExecutionCommand,
  paginateListExecutions,
  StartExecutionCommand,
  type SFNClient,
} from '@aws-sdk/client-sfn';
import type { Execution, Executions, ExecutionState } from '../shared/engine/executions/executions.ts';
import { isErrorNamed } from '../shared/model/errors.ts';
import type { MachineName } from '../shared/model/phases.ts';

/** The only code that calls Step Functions. */
export class SfnExecutions implements Executions {
  readonly #client: SFNClient;
  readonly #machineArnPrefix: string;

  /** A machine's ARN is the prefix and its name. */
  constructor(client: SFNClient, machineArnPrefix: string) {
    this.#client = client;
    this.#machineArnPrefix = machineArnPrefix;
  }

  async start({ machine, name, ticket }: Execution): Promise<void> {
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

  async describe({ machine, name }: Execution): Promise<ExecutionState> {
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

  async running(machine: MachineName): Promise<Set<string>> {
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
