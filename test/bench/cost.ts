/** List prices in US East, applied to what the synthesized machines are counted doing. */
import { createServer } from 'node:http';
import { listen } from '../../shared/sdk/simulator/listen.ts';
import { FUNCTIONS } from '../aws/resources.ts';
import { AWS, manifest } from '../kinds/hopsworks/fixtures.ts';
import { Harness } from '../support/harness.ts';
import type { Figure } from './figures.ts';

const PRICE = {
  transition: 0.025 / 1000,
  invocation: 0.2 / 1e6,
  gigabyteSecond: 0.0000166667,
  writeUnit: 0.625 / 1e6,
  readUnit: 0.125 / 1e6,
  secretRead: 0.05 / 10_000,
  event: 1 / 1e6,
  bucketList: 0.005 / 1000,
  alarmRead: 0.01 / 1000,
  logGigabyte: 0.5,
};
/** Nothing here can time a Lambda, so these are assumed, on the generous side. */
const ASSUMED = { stepSeconds: 0.5, tickSeconds: 0.2, logBytes: 400 };
const SANDBOX_CREATE_SECONDS = 15;

const gigabytesOf = (name: string) => FUNCTIONS[name].memorySize / 1024;

async function count(slipway: Harness, work: () => Promise<unknown>) {
  const used = {
    transitions: 0,
    steps: 0,
    ticks: 0,
    writeUnits: 0,
    readUnits: 0,
    secretReads: 0,
    events: -slipway.events.length,
  };
  slipway.intercept = async (name, event: any, invoke) => {
    const result: any = await invoke();
    used[name === 'tick' ? 'ticks' : 'steps'] += 1;
    // A Task and its Choice, with the Wait or the final state that follows. The tick's steps run in no machine.
    if (name === 'step' && event.task !== 'attend')
      used.transitions += 2 + Number(result?.next === 'wait' || event.task === 'finish');
    return result;
  };
  slipway.interceptAws = async (service, action, input, call) => {
    const output = await call();
    if (service === 'secrets') used.secretReads += 1;
    // The wire form is larger than the item, so this rounds up. Each index may take a write of its own.
    if (action === 'PutItem')
      used.writeUnits += Math.ceil(JSON.stringify(input.Item).length / 1024) + (input.Item.revision ? 2 : 0);
    else if (service === 'dynamodb') used.readUnits += Math.ceil(JSON.stringify(output).length / 4096);
    return output;
  };
  await work();
  return { ...used, events: used.events + slipway.events.length };
}

function priceOf(used: Awaited<ReturnType<typeof count>>) {
  const perInvocation = PRICE.invocation + (ASSUMED.logBytes / 1e9) * PRICE.logGigabyte;
  return (
    used.transitions * PRICE.transition +
    used.steps * (perInvocation + ASSUMED.stepSeconds * gigabytesOf('step') * PRICE.gigabyteSecond) +
    used.ticks * (perInvocation + ASSUMED.tickSeconds * gigabytesOf('tick') * PRICE.gigabyteSecond) +
    used.writeUnits * PRICE.writeUnit +
    used.readUnits * PRICE.readUnit +
    used.secretReads * PRICE.secretRead +
    used.events * PRICE.event
  );
}

/** The same upgrade twice: without a soak, and with one of 30 minutes and three checks at their default interval. */
async function soakWithChecks() {
  const result = { status: 'success', data: { resultType: 'scalar', result: [0, '0'] } };
  const server = createServer((_request, response) => response.end(JSON.stringify(result)));
  const url = `http://127.0.0.1:${await listen(server)}`;
  const alarm = 'arn:aws:cloudwatch:us-east-1:123456789012:alarm:shop-5xx';
  const checks = [
    { name: 'storefront', http: { url } },
    { name: 'errors', prometheus: { url, query: 'sum(rate(errors_total[5m]))', max: 0.01 } },
    { name: 'pager', cloudwatch_alarm: { name: 'shop-5xx' } },
  ];
  async function upgrade(settings: object) {
    const slipway = new Harness();
    await slipway.open({});
    slipway.checkServices.alarms.set(alarm, { state: 'OK' });
    const { connection } = slipway.simulator('hopsworks');
    await slipway.setConnection('sandbox-hopsworks', { ...connection, check_targets: [url, alarm] });
    await slipway.apply(manifest({ version: '3.7.0' }, AWS));
    let alarmReads = 0;
    const used = await count(slipway, async () => {
      const wanted = { ...manifest({ version: '3.8.0' }, AWS), lifecycle: { upgrade: settings } };
      const { status, error, checks: reports = [] } = await slipway.apply(wanted);
      if (status !== 'succeeded') throw new Error(`${status}: ${error}`);
      alarmReads = reports.at(-1)?.results.reduce((sum, { runs }) => sum + runs, 0) ?? 0;
    });
    await slipway.close();
    return { ...used, price: priceOf(used) + alarmReads * PRICE.alarmRead };
  }
  const [plain, soaked] = [await upgrade({}), await upgrade({ soak: '30m', checks })];
  server.close();
  const added = (what: keyof typeof plain) => soaked[what] - plain[what];
  const measure = 'A 30-minute soak with three checks adds';
  return [
    { measure: `${measure}: state transitions`, value: added('transitions'), unit: '' },
    { measure: `${measure}: invocations`, value: added('steps'), unit: '' },
    { measure: `${measure}: write units`, value: added('writeUnits'), unit: '' },
    { measure: `${measure}: list price`, value: added('price'), unit: '$', target: 0.01 },
  ];
}

export async function cost(): Promise<Figure[]> {
  const slipway = new Harness();
  await slipway.open({ vendorTimeScale: SANDBOX_CREATE_SECONDS / 1800 });
  const idleMinute = await count(slipway, () => slipway.tick());
  const create = async (name) => {
    const { status, error, createdAt, finishedAt } = await slipway.apply({ ...manifest({}, AWS), name });
    const minutes = (Date.parse(finishedAt!) - Date.parse(createdAt)) / 60_000;
    if (status !== 'succeeded' || Math.abs(minutes - 30) > 1)
      throw new Error(`${status} after ${minutes} minutes: ${error}`);
  };
  await create('first');
  const learned = await count(slipway, () => create('second'));
  const twoChecks = await count(slipway, async () => {
    const { attended } = await slipway.tickAt(slipway.clock.now() + 12 * 3_600_000);
    if (attended !== 2) throw new Error(`${attended} clusters were checked.`);
  });
  await slipway.close();
  const sweep = priceOf({ ...idleMinute, ticks: 0, steps: 1 });
  return [
    { measure: 'A learned 30-minute create: state transitions', value: learned.transitions, unit: '' },
    { measure: 'A learned 30-minute create: invocations', value: learned.steps, unit: '' },
    { measure: 'A learned 30-minute create: write units', value: learned.writeUnits, unit: '' },
    { measure: 'A learned 30-minute create: list price', value: priceOf(learned), unit: '$', target: 0.006 },
    ...(await soakWithChecks()),
    { measure: 'A drift check: write units', value: twoChecks.writeUnits / 2, unit: '' },
    {
      measure: "A month of one cluster's drift checks: list price",
      value: ((priceOf(twoChecks) - priceOf(idleMinute)) / 2) * 4 * 31,
      unit: '$',
    },
    {
      measure: 'A month with no clusters: list price',
      value: (priceOf(idleMinute) * 60 * 24 + sweep + PRICE.bucketList) * 31,
      unit: '$',
      target: 0.1,
    },
  ];
}
