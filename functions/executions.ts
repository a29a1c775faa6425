import {
  DescribeExecutionCommand,
  paginateListExecutions,
  SFNClient,
  StartExecutionCommand,
} from '@aws-sdk/client-sfn';
import type { Executions, ExecutionState } from '../shared/engine/executions/executions.ts';
import { isErrorNamed } from '../shared/model/errors.ts';
import { CLIENT } from './aws-client.ts';

/** The only code that calls Step Functions. A machine's ARN is the prefix and its name. */
export function sfnExecutions(arnPrefix: string, client: SFNClient = new SFNClient(CLIENT)): Executions {
  return {
    async start({ machine, name, ticket }): Promise<void> {
      const input = JSON.stringify({ resume: ticket });
      try {
        await client.send(new StartExecutionCommand({ stateMachineArn: arnPrefix + machine, name, input }));
      } catch (error) {
        if (!isErrorNamed(error, 'ExecutionAlreadyExists')) throw error;
      }
    },

    async describe({ machine, name }): Promise<ExecutionState> {
      const executionArn = `${arnPrefix.replace(':stateMachine:', ':execution:')}${machine}:${name}`;
      try {
        const { status, cause, error } = await client.send(new DescribeExecutionCommand({ executionArn }));
        return { status: status ?? 'RUNNING', cause: cause ?? error };
      } catch (error) {
        if (isErrorNamed(error, 'ExecutionDoesNotExist')) return { status: 'MISSING' };
        throw error;
      }
    },

    async running(machine): Promise<Set<string>> {
      const names = new Set<string>();
      const filter = { stateMachineArn: arnPrefix + machine, statusFilter: 'RUNNING' } as const;
      for await (const page of paginateListExecutions({ client, pageSize: 1000 }, filter)) {
        for (const { name = '' } of page.executions ?? []) names.add(name);
      }
      return names;
    },
  };
}
