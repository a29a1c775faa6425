import { Duration, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { EventField, Rule } from 'aws-cdk-lib/aws-events';
import { ScheduleExpression } from 'aws-cdk-lib/aws-scheduler';
import { describe, expect, it } from 'vitest';
import { Slipway } from '../../infra/aws/slipway.ts';
import { cluster, startFleet } from '../fleet/scene.ts';
import { appWith } from '../support/synthesis.ts';

const schedule = ScheduleExpression.rate(Duration.days(1));

function deployment(props = {}) {
  const app = appWith();
  const stack = new Stack(app, 'Platform');
  return { app, stack, construct: new Slipway(stack, 'Slipway', props) };
}

const propertiesOf = (stack, type) =>
  Object.values(Template.fromStack(stack).findResources(type)).map(({ Properties }) => Properties);

describe('a schedule', () => {
  it('acts once for each of its times, and leaves text that looks like a keyword alone', async () => {
    const { stack, construct } = deployment();
    const labels = { note: '"<aws.scheduler.execution-id>"' };
    construct.schedule('Apply', {
      schedule,
      action: { action: 'apply', manifest: cluster('a', {}, {}, labels as any) },
    });
    const [{ Target, State }] = propertiesOf(stack, 'AWS::Scheduler::Schedule');
    expect([State, Target]).toMatchObject([
      'ENABLED',
      { Arn: { Ref: expect.stringContaining('update') }, DeadLetterConfig: {} },
    ]);

    const { slipway } = await startFleet();
    let attempts = 0;
    for (const time of ['monday', 'monday', 'tuesday']) {
      const context = { 'schedule-arn': 'arn', 'scheduled-time': time, 'execution-id': (attempts += 1) };
      const input = Target.Input.replaceAll(/<aws\.scheduler\.([\w-]+)>/g, (_, name) => context[name]);
      expect((await slipway.execute('update', JSON.parse(input))).status).toBe('SUCCEEDED');
    }
    expect([(await slipway.history('a')).length, (await slipway.get('a')).labels]).toEqual([2, labels]);
  });

  it('is disabled while Slipway is paused', () => {
    const { stack, construct } = deployment({ paused: true });
    construct.schedule('Stop', { schedule, action: { action: 'stop', selector: 'env=dev' } });
    expect(propertiesOf(stack, 'AWS::Scheduler::Schedule')).toMatchObject([{ State: 'DISABLED' }]);
  });
});

it("a rule's target, in another stack, takes the cluster from the event and acts once for it", async () => {
  const { app, construct } = deployment();
  const other = new Stack(app, 'Retail');
  const target = construct.target({
    action: 'stop',
    name: EventField.fromPath('$.detail.cluster'),
    now: true,
  });
  new Rule(other, 'OnIdle', { eventPattern: { source: ['monitor'] }, targets: [target] });
  const [
    {
      Targets: [{ InputTransformer, DeadLetterConfig, RoleArn }],
    },
  ] = propertiesOf(other, 'AWS::Events::Rule');
  expect([DeadLetterConfig, RoleArn]).not.toContain(undefined);

  const event = { '$.id': 'event-1', '$.detail.cluster': 'a' };
  const input = InputTransformer.InputTemplate.replaceAll(/<([\w-]+)>/g, (_, name) =>
    JSON.stringify(event[InputTransformer.InputPathsMap[name]]),
  );
  const { slipway } = await startFleet(cluster('a'));
  for (const _delivery of [1, 2])
    expect((await slipway.execute('update', JSON.parse(input))).status).toBe('SUCCEEDED');
  expect((await slipway.history('a')).map(({ type }) => type)).toEqual(['stop', 'create']);
});

it('refuses at synthesis an action that its execution would reject', () => {
  const { construct } = deployment();
  const mistakes = [
    [{ action: 'halt', name: 'a' }, 'action: must be one of'],
    [{ action: 'stop', selector: 'a=1,a=2' }, 'a=1,a=2'],
    [{ action: 'stop' }, 'needs a name or a selector'],
    [{ action: 'stop', selector: 'env=' }, 'selector: must be'],
    [{ action: 'delete', name: 'a', skip_host: ['x'] }, 'did you mean "skip_hosts"'],
    [
      { action: 'upgrade', name: EventField.fromPath('$.name'), version: '3.8.0', wave: 2 },
      'only with a selector',
    ],
    [{ action: 'apply', manifest: cluster('a', {}, { wrokers: [] }) }, 'manifest.spec.wrokers: unknown key'],
    [{ action: 'apply', name: 'a', manifest: { extends: 'base.yaml' } }, 'manifest.extends: is for files'],
    [
      { action: 'apply', manifest: cluster('a', {}, { init_script: 'echo <id>' }) },
      'spec.init_script holds a word in angle brackets',
    ],
  ] as const;
  for (const [action, message] of mistakes) expect(() => construct.target(action as any)).toThrow(message);
  expect(() =>
    construct.schedule('Bad', { schedule, action: { action: 'restore', name: 'a' } as any }),
  ).toThrow('backup: is required');
  const fromEvent = { action: 'stop', name: EventField.fromPath('$.name') } as const;
  expect(() => construct.schedule('Bad', { schedule, action: fromEvent })).toThrow('has no event');
});
