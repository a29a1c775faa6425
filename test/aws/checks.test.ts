/** `cloudwatch_alarm` and `lambda` checks, through the bundled step's SDK clients and role. The tests run in order. */
import { setTimeout as sleep } from 'node:timers/promises';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { CLIENT } from '../../functions/aws-client.ts';
import { expectStatus, sceneOf } from '../../infra/testing/conformance/scene.ts';
import { hopsworks } from '../conformance/cases/hopsworks.ts';
import { synthesize } from '../support/synthesis.ts';
import { Cloud } from './cloud.ts';
import { ACCOUNT, arnOf, deploymentOf, REGION } from './resources.ts';

const alarmArn = (name, region = REGION, account = ACCOUNT) =>
  `arn:aws:cloudwatch:${region}:${account}:alarm:${name}`;
const functionArn = (name) => arnOf('lambda', `function:${name}:live`);
const reply = (body, status = 200, headers = {}) => ({ status, headers, body: JSON.stringify(body) });

const ALARMS = {
  calm: alarmArn('calm'),
  firing: alarmArn('firing'),
  starved: alarmArn('starved'),
  abroad: alarmArn('abroad', 'eu-west-1'),
  absent: alarmArn('absent'),
  foreign: alarmArn('foreign', REGION, '210987654321'),
  composite: alarmArn('composite'),
  unlisted: alarmArn('unlisted'),
};
const FUNCTIONS = {
  passes: () => reply({ verdict: 'pass' }),
  fails: () => reply({ verdict: 'fail', message: 'checkout is down' }),
  silent: () => reply(null),
  crashes: () =>
    reply({ verdict: 'pass', errorMessage: 'boom' }, 200, { 'x-amz-function-error': 'Unhandled' }),
  throttled: () =>
    reply({ message: 'Rate Exceeded.' }, 429, { 'x-amzn-errortype': 'TooManyRequestsException' }),
  broken: () => reply({ Message: 'Try again.' }, 500, { 'x-amzn-errortype': 'ServiceException' }),
  // Longer than any other call to AWS may take.
  slow: () => sleep(CLIENT.requestHandler.requestTimeout + 1000, reply({ verdict: 'pass' })),
  unlisted: () => reply({ verdict: 'pass' }),
};

const cloud = new Cloud();
const invocations: { name: string; event: object }[] = [];
const scene = () => sceneOf(hopsworks, cloud, 'shop');

const alarmCheck = (name) => ({ name, failure_limit: 1, cloudwatch_alarm: { name } });
const functionCheck = (name) => ({ name, failure_limit: 1, lambda: { function_arn: functionArn(name) } });
const upgrade = (checks: object[]) =>
  cloud.apply({ ...scene().manifest('upgraded'), lifecycle: { upgrade: { checks } } });

function setAlarm(AlarmName: string, StateValue: string, region = REGION) {
  return cloud.aws(
    'monitoring',
    'SetAlarmState',
    { AlarmName, StateValue, StateReason: 'It was set.' },
    region,
  );
}

/** The connection allows every target. The deployment grants all but the two named `unlisted`. */
async function deploy(more: object = {}) {
  const listed = (arns: string[]) => arns.filter((arn) => !arn.includes(':unlisted')).join();
  const checkAlarms = listed(Object.values(ALARMS));
  const checkFunctions = listed(Object.keys(FUNCTIONS).map(functionArn));
  await cloud.updateFunctions(deploymentOf(synthesize({ checkAlarms, checkFunctions, ...more }).template));
}

/** Some of the checks do not pass, so each runs once and the upgrade is refused. */
async function runOnce(checks: object[]) {
  const operation = await upgrade(checks);
  expectStatus(operation, 'failed');
  const verdicts = operation.checks!.map(({ name, results }) => [
    name,
    results.map(({ verdict, value }) => `${verdict}: ${value}`).join('; '),
  ]);
  return { id: operation.id, verdicts: Object.fromEntries(verdicts) };
}

beforeAll(async () => {
  await cloud.deploy(['hopsworks'], () => ({}));
  await cloud.setConnection('sandbox-hopsworks', {
    ...cloud.simulator('hopsworks').connection,
    check_targets: [...Object.values(ALARMS), ...Object.keys(FUNCTIONS).map(functionArn)],
  });
  for (const [name, respond] of Object.entries(FUNCTIONS))
    cloud.userFunctions[functionArn(name)] = (event) => (invocations.push({ name, event }), respond());

  const metric = { Namespace: 'Shop', MetricName: 'Errors', Statistic: 'Sum', Period: 60 };
  const rule = { EvaluationPeriods: 1, Threshold: 5, ComparisonOperator: 'GreaterThanThreshold' };
  for (const [AlarmName, state, region] of [
    ['calm', 'OK'],
    ['firing', 'ALARM'],
    ['starved', 'INSUFFICIENT_DATA'],
    ['abroad', 'OK', 'eu-west-1'],
    ['abroad', 'ALARM'],
    ['foreign', 'OK'],
    ['unlisted', 'OK'],
  ]) {
    await cloud.aws('monitoring', 'PutMetricAlarm', { AlarmName, ...metric, ...rule }, region);
    await setAlarm(AlarmName, state, region);
  }
  cloud.compositeAlarms.push({ AlarmName: 'composite', AlarmArn: ALARMS.composite, StateValue: 'ALARM' });
  expectStatus(await cloud.apply(scene().manifest('created')), 'succeeded');
});
afterAll(() => cloud.close());

const denied = (action) => expect.stringMatching(`^unknown: .* is not authorized to perform: ${action}`);

describe('with the alarms and functions that the deployment lists', () => {
  it('an alarm passes only if it is OK, in its own region, and the role may read it', async () => {
    await deploy();
    expect((await runOnce(Object.keys(ALARMS).map(alarmCheck))).verdicts).toEqual({
      calm: 'pass: OK',
      firing: 'fail: ALARM: It was set.',
      starved: 'unknown: INSUFFICIENT_DATA: It was set.',
      abroad: 'pass: OK',
      // With no metric alarm of the name, it is looked for among the composite ones.
      absent: denied('cloudwatch:DescribeAlarms'),
      composite: denied('cloudwatch:DescribeAlarms'),
      foreign: denied('cloudwatch:DescribeAlarms'),
      unlisted: denied('cloudwatch:DescribeAlarms'),
    });
  });

  it('a function passes only if it says so, and is not invoked again by the SDK', async () => {
    const { id, verdicts } = await runOnce(Object.keys(FUNCTIONS).map(functionCheck));
    expect(verdicts).toEqual({
      passes: 'pass: the function says pass',
      fails: 'fail: checkout is down',
      silent: 'unknown: the function returned no "verdict" of pass, fail or unknown',
      crashes: 'unknown: the function threw, crashed or timed out',
      throttled: 'unknown: the function could not be invoked: Rate Exceeded.',
      broken: 'unknown: the function could not be invoked: Try again.',
      slow: 'pass: the function says pass',
      unlisted: denied('lambda:InvokeFunction'),
    });
    const listed = Object.keys(FUNCTIONS).filter((name) => name !== 'unlisted');
    expect(invocations.map(({ name }) => name).sort()).toEqual(listed.sort());
    for (const { name, event } of invocations)
      expect(event).toEqual({ cluster: 'shop', check: name, stage: 'before', operation: id });
    expect((await cloud.call('GET', `operations/${id}/logs`)).items).toContainEqual(
      expect.objectContaining({ text: expect.stringContaining('boom') }),
    );
  });
});

describe('with composite alarms allowed', () => {
  it("a composite alarm is read, and neither an absent one nor another account's namesake passes", async () => {
    await deploy({ checkCompositeAlarms: 'true' });
    expect((await runOnce(['composite', 'absent', 'foreign'].map(alarmCheck))).verdicts).toEqual({
      composite: 'fail: ALARM',
      absent: `unknown: there is no alarm ${ALARMS.absent}`,
      foreign: `unknown: there is no alarm ${ALARMS.foreign}`,
    });
  });

  it('an upgrade whose checks pass is committed', async () => {
    cloud.compositeAlarms[0].StateValue = 'OK';
    const operation = await upgrade([alarmCheck('calm'), alarmCheck('composite'), functionCheck('passes')]);
    expectStatus(operation, 'succeeded');
    for (const { results } of operation.checks!)
      expect(results.at(-1)).toMatchObject({ stage: 'soak', verdict: 'pass' });
  });
});
