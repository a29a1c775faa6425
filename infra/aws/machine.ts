import { Validations } from 'aws-cdk-lib';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import { DefinitionBody, LogLevel, StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { Define } from '../../statemachines/fragments.ts';
import { createLogGroup } from './function.ts';

export interface SlipwayMachineProps {
  readonly define: Define;
  readonly name: string;
  readonly step: IFunction;
  readonly logRetention: RetentionDays;
}

export class SlipwayMachine extends Construct {
  readonly stateMachine: StateMachine;

  constructor(scope: Construct, id: string, { define, name, step, logRetention }: SlipwayMachineProps) {
    super(scope, id);
    this.stateMachine = new StateMachine(this, 'Machine', {
      stateMachineName: name,
      definitionBody: DefinitionBody.fromChainable(define(this, step)),
      logs: { destination: createLogGroup(this, logRetention), level: LogLevel.ERROR },
    });

    Validations.of(this).acknowledge(
      {
        id: 'AwsSolutions-SF1',
        reason: 'Errors are logged. Nearly all other events are polling, and the table keeps each step.',
      },
      { id: 'AwsSolutions-SF2', reason: 'Every task calls the same function, so a trace would add nothing.' },
      {
        id: 'AwsSolutions-IAM5',
        reason:
          "Log delivery has no resource-level permissions, and CDK grants the step function's versions too.",
      },
    );
  }
}
