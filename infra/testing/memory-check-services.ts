import type { Alarm, CheckServices, Invocation } from '../../shared/engine/upgrade-checks/probes/aws.ts';

/** The alarms and functions that checks find, by ARN. */
export class MemoryCheckServices implements CheckServices {
  readonly alarms: Map<string, Alarm> = new Map();
  readonly functions: Map<string, (event: object) => Invocation> = new Map();

  async describeAlarm(arn: string): Promise<Alarm | undefined> {
    return this.alarms.get(arn);
  }

  async invokeFunction(arn: string, event: object): Promise<Invocation> {
    const handler = this.functions.get(arn);
    if (!handler) throw new Error(`Function not found: ${arn}`);
    return handler(event);
  }
}
