/** One seed: a troubled hour, a calm end, and the oracle's verdict. */
import { ClusterFiles } from './actors/manifests.ts';
import { work } from './actors/people.ts';
import { Person } from './actors/person.ts';
import { connect } from './actors/requests.ts';
import {
  disturbAws,
  meddleAtConsole,
  misleadAtVendor,
  redeploy,
  upsetApplication,
} from './actors/troubles.ts';
import { windDown } from './actors/wind-down.ts';
import { judge } from './rules/oracle.ts';
import { witnessEnd, witnessWrites } from './witness.ts';
import { World } from './world/world.ts';

const TROUBLED_MINUTES = 60;

export async function simulate(seed: number) {
  const world = new World(seed);
  try {
    await world.open();
    void tickEveryMinute(world);
    await world.scheduler.run(story(world), () => witnessWrites(world));
    await witnessEnd(world);
  } finally {
    await world.close();
  }
  const { lines, tally } = world.trace;
  const { profile, history } = world;
  return { seed, kind: profile.kind, violations: judge(history), history, lines, tally };
}

export type Run = Awaited<ReturnType<typeof simulate>>;

async function story(world: World) {
  const [alice, bob, carol, dana] = ['alice', 'bob', 'carol', 'dana'].map((name) => new Person(name, world));
  const fleet = world.accounts.map((account) => new ClusterFiles(account, world.chance(account.name)));
  for (const files of fleet) {
    world.trace.note(`${files.name} has the lifecycle ${JSON.stringify(files.manifest().lifecycle)}`);
    await connect(alice, files);
  }

  const until = world.scheduler.now + TROUBLED_MINUTES * 60_000;
  await Promise.all([
    ...[alice, bob, carol].map((person) => work(person, fleet, until)),
    ...world.accounts.map((account) => misleadAtVendor(world, account, until)),
    ...world.accounts.map((account) => upsetApplication(world, account, until)),
    meddleAtConsole(world, until),
    disturbAws(world, until),
    redeploy(world, until),
  ]);

  world.trace.note('The faults have stopped');
  await Promise.all(fleet.map((files) => windDown(alice, dana, files)));
  // A rollout needs a few more polls to learn that its clusters are gone.
  await world.scheduler.sleep(300);
}

async function tickEveryMinute(world: World) {
  for (;;) {
    await world.scheduler.sleep(60);
    world.tick().catch(() => world.trace.detail('The tick failed'));
  }
}
