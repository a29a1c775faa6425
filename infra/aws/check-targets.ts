/** What `cloudwatch_alarm` and `lambda` checks may call. The step gets no permission for anything else. */
import type { IAlarm } from 'aws-cdk-lib/aws-cloudwatch';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { SlipwayFunction } from './function.ts';

/** A connection has to list each ARN in its `check_targets` too, which is what keeps one team to its own. */
export interface CheckTargets {
  /** Metric alarms of this account. */
  readonly alarms?: readonly Pick<IAlarm, 'alarmArn'>[];
  /**
   * Lets the step read the state of every alarm in the account. CloudWatch shows a composite alarm to no less.
   * @default false
   */
  readonly compositeAlarms?: boolean;
  /** Functions, versions or aliases. One of another account must also allow `stepRole` in its own policy. */
  readonly functions?: readonly Pick<IFunction, 'functionArn'>[];
}

export function grantCheckTargets(step: SlipwayFunction, targets: CheckTargets = {}): void {
  const { alarms = [], compositeAlarms = false, functions = [] } = targets;
  const describe = ['cloudwatch:DescribeAlarms'];
  if (compositeAlarms)
    step.allow(describe, ['*'], 'CloudWatch returns composite alarms only with a permission on all.');
  else if (alarms.length > 0)
    step.allow(
      describe,
      alarms.map(({ alarmArn }) => alarmArn),
    );
  if (functions.length > 0)
    step.allow(
      ['lambda:InvokeFunction'],
      functions.map(({ functionArn }) => functionArn),
    );
}
