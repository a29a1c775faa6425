import { EventBus, Rule, RuleTargetInput } from 'aws-cdk-lib/aws-events';
import { SnsTopic } from 'aws-cdk-lib/aws-events-targets';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { Construct } from 'constructs';
import { EVENT_SOURCE } from '../../shared/model/events.ts';

export function createBus(scope: Construct, name: string, topic: ITopic | undefined): EventBus {
  const bus = new EventBus(scope, 'Events', { eventBusName: name });
  if (topic) {
    new Rule(scope, 'NeedsPerson', {
      eventBus: bus,
      eventPattern: { source: [EVENT_SOURCE], detail: { needsPerson: [true] } },
      // Sends the whole event, because an input template does not escape text and a vendor's message may hold quotes.
      targets: [new SnsTopic(topic, { message: RuleTargetInput.fromEventPath('$.detail') })],
    });
  }
  return bus;
}
