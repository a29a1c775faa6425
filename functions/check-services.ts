/** AWS, as `cloudwatch_alarm` and `lambda` checks call it. */
import { CloudWatchClient, DescribeAlarmsCommand } from '@aws-sdk/client-cloudwatch';
import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { FUNCTION_SECONDS, type CheckServices } from '../shared/engine/upgrade-checks/probes/aws.ts';
import { alarmNameOf, regionOf } from '../shared/model/check-targets.ts';
import { CLIENT } from './aws-client.ts';

export const CHECK_SERVICES: CheckServices = {
  async describeAlarm(arn, abortSignal) {
    const client = new CloudWatchClient({ ...CLIENT, region: regionOf(arn) });
    try {
      // Composite alarms are asked for apart, as that takes a permission on every alarm.
      for (const type of ['MetricAlarm', 'CompositeAlarm'] as const) {
        const command = new DescribeAlarmsCommand({ AlarmNames: [alarmNameOf(arn)], AlarmTypes: [type] });
        const { MetricAlarms = [], CompositeAlarms = [] } = await client.send(command, { abortSignal });
        // Another account's alarm is looked up in ours, which may have one of the same name.
        const alarm = [...MetricAlarms, ...CompositeAlarms].find(({ AlarmArn }) => AlarmArn === arn);
        if (alarm) return { state: alarm.StateValue ?? 'no state', reason: alarm.StateReason };
      }
      return undefined;
    } finally {
      client.destroy();
    }
  },

  async invokeFunction(arn, event, abortSignal) {
    const requestHandler = { ...CLIENT.requestHandler, requestTimeout: FUNCTION_SECONDS * 1000 };
    // The next run is the retry. The SDK's own would run a slow test twice at once.
    const client = new LambdaClient({ requestHandler, region: regionOf(arn), maxAttempts: 1 });
    const command = new InvokeCommand({ FunctionName: arn, Payload: JSON.stringify(event) });
    const { FunctionError, Payload } = await client
      .send(command, { abortSignal })
      .finally(() => client.destroy());
    return { hasCrashed: FunctionError !== undefined, payload: Payload?.transformToString() ?? '' };
  },
};
