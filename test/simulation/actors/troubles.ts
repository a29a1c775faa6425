/** What goes wrong around Slipway. Each trouble waits for traffic, as one that meets no call tests nothing. */
import type { FaultRequest, FaultType } from '../../../shared/model/faults.ts';
import { SlipwayError } from '../../../shared/model/errors.ts';
import type { Account } from '../world/account.ts';
import { AWS_FAULTS } from '../world/aws.ts';
import { repeated, type Chance } from '../world/chance.ts';
import { VENDOR_PACE, type World } from '../world/world.ts';

/** Shorter than the settling time of 90 s, which is the documented limit on what Slipway sees through. */
const LONGEST_LIE_SECONDS = 60;
const LIES: FaultType[] = ['false-not-found', 'stale-reads', 'lagging-list'];

const VENDOR_FAULTS = {
  'false-not-found': 4,
  'foreign-page': 2,
  'empty-reply': 1,
  unauthorized: 1,
  unavailable: 1,
  throttle: 2,
  'drop-reply': 2,
  'stale-reads': 2,
  'lagging-list': 1,
} satisfies Partial<Record<FaultType, number>>;

/** The calm between two troubles. */
function pause({ scheduler, isReleaseDay }: World, seconds: number) {
  return scheduler.sleep(seconds * (isReleaseDay ? 4 : 1));
}

export async function misleadAtVendor(world: World, { name, simulator, history }: Account, until: number) {
  const { scheduler, trace } = world;
  const chance = world.chance(`vendor ${name}`);
  const nextType = chance.deck(repeated(VENDOR_FAULTS));
  let lastLieAt = 0;
  while (scheduler.now < until) {
    // These wait for their occasion, however long it takes.
    if (chance.happens(world.isReleaseDay ? 0.08 : 0.12)) simulator.faults.arm({ type: 'fail-upgrade' });
    if (chance.happens(0.03)) simulator.faults.arm({ type: 'fail-rollback' });
    await scheduler.duringCall(new RegExp(`^vendor ${name}`), chance.between(1, 12), 240);

    const { fault, seconds } = vendorFault(nextType(), chance);
    if (LIES.includes(fault.type)) {
      // Two lies with no truth between them would be one that lasts too long.
      if (history.calls.filter(({ at, wasServed }) => wasServed && at > lastLieAt).length < 8) continue;
      lastLieAt = scheduler.now + (seconds + LONGEST_LIE_SECONDS) * 1000;
    }
    trace.note(`${name}'s vendor begins ${JSON.stringify(fault)} for ${seconds} s`);
    simulator.faults.arm(fault);
    await scheduler.sleep(seconds);

    const others = simulator.faults.armed.filter(({ type }) => type !== fault.type);
    simulator.faults.clear();
    for (const other of others) simulator.faults.arm(other);
    await pause(world, chance.between(20, 200));
  }
  simulator.faults.clear();
}

/** A fault, and how long it is armed for. */
function vendorFault(type: FaultType, chance: Chance): { fault: FaultRequest; seconds: number } {
  const times = chance.pick([1, 3, 1000]);
  const lie = chance.between(5, LONGEST_LIE_SECONDS);
  switch (type) {
    case 'false-not-found':
      return { fault: { type, times }, seconds: lie };
    case 'stale-reads':
    case 'lagging-list':
      return { fault: { type, seconds: Math.floor(lie * VENDOR_PACE) }, seconds: 180 };
    case 'drop-reply':
      return { fault: { type }, seconds: 180 };
    case 'throttle':
      return { fault: { type, seconds: chance.pick([5, 30, 120, 86_400]) }, seconds: 30 };
    case 'foreign-page':
      return {
        fault: { type, times, status: chance.pick([200, 302, 403, 404, 408, 502]) },
        seconds: lie * 4,
      };
    default:
      return { fault: { type, times }, seconds: lie * 4 };
  }
}

/** What a version does to the application is the application's own affair. These come and go. */
export async function upsetApplication(world: World, { name, application }: Account, until: number) {
  const { scheduler, trace } = world;
  const chance = world.chance(`application troubles ${name}`);
  const nextTrouble = chance.deck(repeated({ blips: 3, gap: 3, 'long gap': 1 }));
  while (scheduler.now < until) {
    const calls = new RegExp(`^application ${name}`);
    await scheduler.duringCall(calls, chance.between(3, 14), (until - scheduler.now) / 1000);
    if (scheduler.now >= until) break;
    const trouble = nextTrouble();
    // A long gap outlasts the deadline of a gate.
    const seconds = trouble === 'long gap' ? 30 * 60 : chance.between(60, 300);
    trace.note(`${name}'s application begins ${trouble} for ${seconds} s`);
    application.blips = trouble === 'blips' ? chance.between(1, 3) : 0;
    application.hasData = trouble === 'blips';
    await scheduler.sleep(seconds);
    Object.assign(application, { blips: 0, hasData: true });
  }
}

export async function meddleAtConsole(world: World, until: number) {
  const chance = world.chance('console');
  const nextAction = chance.deck(repeated({ change: 2, upgrade: 3, break: 2, delete: 1 }));
  for (;;) {
    await pause(world, chance.between(60, 600));
    if (world.scheduler.now >= until) return;
    const account = chance.pick(world.accounts);
    const [cluster] = account.simulator.clusters();
    const action = account.history.outside.at(-1)?.action === 'break' ? 'repair' : nextAction();
    try {
      if (cluster) account.actOutside(cluster.id, action);
    } catch (error) {
      if (!(error instanceof SlipwayError)) throw error;
    }
  }
}

export async function disturbAws(world: World, until: number) {
  const { scheduler, aws, trace } = world;
  const chance = world.chance('aws troubles');
  const nextFault = chance.deck(AWS_FAULTS);
  while (scheduler.now < until) {
    await scheduler.duringCall(/^secrets/, chance.between(1, 20), 120);
    const fault = nextFault();
    const isLong = fault === 'outage' && until - scheduler.now < 30 * 60_000;
    const seconds = isLong ? chance.between(10, 180) * 60 : chance.between(10, 300);
    trace.note(`AWS begins ${fault} for ${seconds} s`);
    if (isLong) trace.count('aws: long outage');
    await aws.begin(fault);
    await scheduler.sleep(seconds);
    aws.faults.delete(fault);
    await pause(world, chance.between(20, 240));
  }
}

export async function redeploy(world: World, until: number) {
  const chance = world.chance('redeploys');
  while (world.scheduler.now < until) {
    await world.scheduler.sleep(chance.between(120, 900));
    await world.scheduler.duringCall(/^vendor \w+ (PUT|DELETE|POST)/, chance.between(1, 3), 300);
    world.redeploys += 1;
    world.trace.note('Slipway is redeployed');
    world.trace.count('slipway: redeployed');
  }
}
