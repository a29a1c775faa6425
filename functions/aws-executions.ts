import { SFNClient } from '@aws-sdk/client-sfn';
import type { Executions } from '../shared/engine/executions/executions.ts';
import { CLIENT } from './aws-client.ts';
import type { Environment } from './environment.ts';
import { SfnExecutions } from './executions.ts';

export function awsExecutions({ MACHINE_ARN_PREFIX }: Environment): Executions {
  return new SfnExecutions(new SFNClient(CLIENT), MACHINE_ARN_PREFIX);
}
