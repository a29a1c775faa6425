/** Evidence is yes, no or unknown, and what cannot be undone waits for confirmation. */
import { describe, expect, it } from 'vitest';
import { busy, done, failed, pending } from '../../shared/model/driver.ts';
import { clusterNotFound, SlipwayError, TransientError, unreadable } from '../../shared/model/errors.ts';
import { isAt, secondsTaken, startToyWith, toy } from './toy.ts';

const outage = () => new TransientError('HTTP 503.');
const fail = (error) => {
  throw error;
};

/** Returns these results in turn, throwing the errors, and then `rest`. */
function script(results: unknown[], rest?: unknown) {
  return (): any => {
    const result = results.length > 0 ? results.shift() : rest;
    return result instanceof Error ? fail(result) : result;
  };
}

describe('a not-found', () => {
  it('is polled for the settling time before the cluster is created again', async () => {
    const { slipway, world } = await startToyWith();
    const start = slipway.clock.now();
    let waited;
    world.cluster = undefined;
    world.afterSend = () => (waited ??= slipway.clock.secondsSince(start));
    expect(await slipway.apply(toy())).toMatchObject({ type: 'create', status: 'succeeded' });
    expect(waited).toBeGreaterThanOrEqual(90);
  });

  it('is not confirmed by the failed polls between two of them', async () => {
    const { slipway, world } = await startToyWith();
    world.beforePoll = script(['deny', ...Array(9).fill(outage()), 'deny']);
    expect(await slipway.apply(toy())).toMatchObject({ type: 'update', status: 'succeeded' });
  });

  it('that a poll contradicts has to be confirmed from the start', async () => {
    const { slipway, world } = await startToyWith();
    const deny = Array(5).fill('deny');
    world.health = script([pending('booting')], done);
    slipway.once(isAt('verify'), () => (world.beforePoll = script([...deny, undefined, ...deny])));
    expect((await slipway.apply(toy({ nodes: 2 }))).status).toBe('succeeded');
  });

  it.each([
    ['delete', (slipway) => slipway.run('delete', 'one')],
    ['replace', (slipway) => slipway.apply(toy({ zone: 'b' }), { replace: true })],
  ])('does not let a %s forget a cluster that outlived its delete call', async (_name, act) => {
    const { slipway, world, driver } = await startToyWith();
    driver.actions.delete.start = async () => ((world.beforePoll = script(['deny', 'deny'])), done);
    expect(await act(slipway)).toMatchObject({
      status: 'failed',
      error: expect.stringMatching(/was not gone within 15m.*still shows/),
    });
    expect([(await slipway.get('one')).spec.zone, world.sent]).toEqual(['a', []]);
  });

  it('in the middle of an upgrade ends it only when it lasts, and then nothing is rolled back', async () => {
    const { slipway, world, driver } = await startToyWith();
    driver.actions.version.check = async () => nextResult();
    let nextResult = script(Array(3).fill(clusterNotFound('Toy')), done);
    expect((await slipway.apply(toy({ version: 2 }))).status).toBe('succeeded');

    nextResult = script([], clusterNotFound('Toy'));
    world.afterSend = () => (world.cluster = undefined);
    expect((await slipway.apply(toy({ version: 3 }))).status).toBe('needs-attention');
    expect([(await slipway.get('one')).status, world.sent]).toEqual(['gone', ['version 2', 'version 3']]);
  });

  it('is confirmed by the tick even when drift is off, which then checks no more', async () => {
    const manifest = toy({}, { lifecycle: { drift: { mode: 'off' } } });
    const { slipway, world } = await startToyWith(manifest);
    world.cluster = undefined;
    expect((await slipway.plan(manifest)).notes[0]).toContain('only if that is confirmed');
    expect(await slipway.get('one')).toMatchObject({ status: 'ready', health: { status: 'unknown' } });
    await slipway.tickAt(slipway.clock.after(90));
    expect(await slipway.get('one')).toMatchObject({ status: 'gone', scheduled: [] });
  });

  it("does not lose a delete's leftovers to a redeploy", async () => {
    const { slipway, world, driver, step } = await startToyWith();
    const leftover = step('teardown', 'identity');
    const [cluster] = driver.plan.delete();
    Object.assign(driver.plan, { delete: () => [cluster, leftover], leftovers: () => [leftover] });
    driver.actions.identity = {
      ...driver.actions.delete,
      start: async () => (world.sent.push('identity'), done),
    };
    slipway.once(
      () => world.sent.length > 0,
      () => (driver.version = 2),
    );
    expect((await slipway.run('delete', 'one')).status).toBe('succeeded');
    expect(world.sent).toEqual(['delete', 'identity']);
  });
});

describe('a soak', () => {
  const soaking = toy({}, { lifecycle: { upgrade: { soak: '10m' } } });
  const upgraded = { ...soaking, spec: { version: 2 } };

  it('is earned by healthy polls alone', async () => {
    const { slipway, world } = await startToyWith(soaking);
    let goodPolls = 0;
    const next = script([undefined, ...Array(13).fill(outage())]);
    slipway.once(isAt('gate'), () => (world.beforePoll = () => (next(), (goodPolls += 1))));
    slipway.once(isAt('commit'), () => (world.beforePoll = () => undefined));
    expect((await slipway.apply(upgraded)).status).toBe('succeeded');
    expect(goodPolls).toBeGreaterThanOrEqual(2 + 600 / 30);
  });

  it("is not earned while Slipway is down, and one 503 afterwards is not the cluster's fault", async () => {
    const { slipway, world } = await startToyWith(soaking);
    slipway.once(
      ({ phase, control }) => phase === 'gate' && control.next === 'wait',
      () => (slipway.pass(30 * 60), (world.beforePoll = script([outage()]))),
    );
    const operation = await slipway.apply(upgraded);
    expect([operation.status, world.sent]).toEqual(['succeeded', ['version 2']]);
    expect(secondsTaken(operation)).toBeGreaterThan(40 * 60);
  });

  it('starts again after one bad poll, which is no reason to roll back', async () => {
    const { slipway, world } = await startToyWith(soaking);
    const badAt = slipway.clock.after(8 * 60);
    world.health = () => (Math.abs(slipway.clock.secondsSince(badAt)) < 15 ? failed('A blip.') : done);
    const operation = await slipway.apply(upgraded);
    expect(operation.status).toBe('succeeded');
    expect(secondsTaken(operation)).toBeGreaterThan(17 * 60);
  });

  it('is neither earned nor lost while the vendor is busy, which is no reason to roll back', async () => {
    const { slipway, world } = await startToyWith(soaking);
    const busyAt = slipway.clock.after(9 * 60);
    world.health = () => (Math.abs(slipway.clock.secondsSince(busyAt)) < 60 ? busy('backing up') : done);
    expect(secondsTaken(await slipway.apply(upgraded)) / 60).toBeCloseTo(13, 0);

    world.health = () => (world.cluster.version === 3 ? busy('backing up') : done);
    expect((await slipway.apply({ ...soaking, spec: { version: 3 } })).status).toBe('needs-attention');
    expect(world.sent).toEqual(['version 2', 'version 3']);
  });

  it('ends, though every other poll fails for ever', async () => {
    const { slipway, world } = await startToyWith(soaking);
    let polls = 0;
    slipway.once(isAt('gate'), () => (world.beforePoll = () => polls++ % 2 === 0 && fail(outage())));
    expect((await slipway.apply(upgraded)).status).toBe('needs-attention');
    expect(world.sent).toEqual(['version 2']);
  });
});

describe("a step's deadline", () => {
  const upgraded = toy({ version: 2 }, { lifecycle: { deadlines: { upgrade: '10m' } } });

  it.each([
    ['its Tasks are late', (slipway) => slipway.pass(30 * 60)],
    ['its execution is lost', (slipway) => breakAws(slipway, 30 * 60)],
  ])('stands still while %s', async (_name, goDown) => {
    const { slipway, driver, world } = await startToyWith();
    const nextResult = script([pending('busy'), outage(), pending('busy')], done);
    driver.actions.version.check = async () => nextResult();
    slipway.once(
      () => world.sent.length > 0,
      () => goDown(slipway),
    );
    expect([(await slipway.apply(upgraded)).status, world.sent]).toEqual(['succeeded', ['version 2']]);
  });

  it.each([
    ['healthy', done, 'needs-attention'],
    ['busy', busy('upgrading'), 'needs-attention'],
    ['unhealthy', pending('A host is down.'), 'rolled-back'],
  ])('that passes on failed polls, with the cluster then %s', async (_name, health, status) => {
    const { slipway, driver, world } = await startToyWith();
    driver.actions.version.check = async () =>
      world.cluster.version === 2 ? fail(unreadable('A page.')) : done;
    world.health = () => (world.cluster.version === 2 ? health : done);
    expect((await slipway.apply(upgraded)).status).toBe(status);
  });

  it('that passes on failed polls is not followed by a rollback on one bad poll', async () => {
    const { slipway, driver, world } = await startToyWith();
    driver.actions.version.check = async () => fail(unreadable('A page.'));
    slipway.once(isAt('settle'), () => {
      const backAt = slipway.clock.after(10);
      world.health = () => (slipway.clock.now() < backAt ? pending('The agent is reconnecting.') : done);
    });
    expect([(await slipway.apply(upgraded)).status, world.sent]).toEqual(['needs-attention', ['version 2']]);
  });

  it('wins over a pause of a day', async () => {
    const { slipway, driver } = await startToyWith();
    driver.actions.version.check = async () =>
      fail(new TransientError('Slow down.', { retryAfterSeconds: 86_400 }));
    expect(secondsTaken(await slipway.apply(upgraded))).toBeLessThan(12 * 60);
  });

  it("is not cut short by one poll's error", async () => {
    const { slipway, driver } = await startToyWith();
    const nextResult = script(
      [new SlipwayError('vendor', 'Bad request.'), new TypeError('x is undefined')],
      done,
    );
    driver.actions.version.check = async () => nextResult();
    expect((await slipway.apply(upgraded)).status).toBe('succeeded');
  });
});

describe('a pause of a day outside a step', () => {
  const throttled = () => fail(new TransientError('Slow down.', { retryAfterSeconds: 86_400 }));

  it.each([
    ['plan', 6],
    ['verify', 17],
  ])('holds the %s phase only to its deadline', async (phase, minutes) => {
    const { slipway, world } = await startToyWith();
    slipway.once(isAt(phase), () => (world.beforePoll = throttled));
    const operation = await slipway.apply(toy({ nodes: 2 }));
    expect(operation.status).toBe('failed');
    expect(secondsTaken(operation)).toBeLessThan(minutes * 60);
  });

  it.each(['plan', 'verify'])('does not hold up a cancel in the %s phase', async (phase) => {
    const { slipway, world } = await startToyWith();
    slipway.once(isAt(phase), () => (world.beforePoll = throttled));
    slipway.once(
      (event) => event.phase === phase && event.control.next === 'wait',
      () => slipway.call('POST', 'clusters/one/cancel'),
    );
    const operation = await slipway.apply(toy({ nodes: 2 }));
    expect(operation.status).toBe('cancelled');
    expect(secondsTaken(operation)).toBeLessThan(4 * 60);
  });
});

/** Every step fails for this long. */
function breakAws(slipway, seconds) {
  const { intercept } = slipway;
  const until = slipway.clock.after(seconds);
  slipway.intercept = (name, event, invoke) =>
    name === 'step' && slipway.clock.now() < until
      ? Promise.reject(new Error('Throttled.'))
      : intercept(name, event, invoke);
}

describe("Slipway's own trouble", () => {
  it('is sat out for hours, with ever longer pauses', async () => {
    const { slipway, world } = await startToyWith();
    slipway.once(
      () => world.sent.length > 0,
      () => breakAws(slipway, 2 * 3600),
    );
    expect([(await slipway.apply(toy({ version: 2 }))).status, world.sent]).toEqual([
      'succeeded',
      ['version 2'],
    ]);
    expect(slipway.logs.filter((line) => line.includes('in a new execution')).length).toBeLessThan(15);
  });

  it('is forgiven after any progress, however often it comes in one step', async () => {
    const { slipway, driver } = await startToyWith();
    let polls = 0;
    let failuresLeft = 0;
    driver.actions.version.check = async () =>
      (polls += 1) > 30 ? done : ((failuresLeft = 7), pending('busy'));
    slipway.intercept = (name, _event, invoke) =>
      name === 'step' && failuresLeft-- > 0 ? Promise.reject(new Error('Throttled.')) : invoke();
    expect((await slipway.apply(toy({ version: 2 }))).status).toBe('succeeded');
  });
});

describe('a check', () => {
  it('that fails does not clear a cluster that was last seen unhealthy', async () => {
    const { slipway, world } = await startToyWith();
    world.health = () => failed('On fire.');
    await slipway.check('one');
    world.beforePoll = script([outage()]);
    expect(await slipway.check('one')).toMatchObject({
      status: 'needs-attention',
      health: { status: 'unknown' },
    });
    await slipway.check('one');
    expect(slipway.events.filter(({ needsPerson }) => needsPerson)).toHaveLength(1);
  });

  it('that fails does not make old drift news again', async () => {
    const { slipway, world } = await startToyWith();
    world.cluster.nodes = 5;
    world.beforePoll = script([undefined, outage()]);
    for (const _ of [1, 2, 3]) await slipway.check('one');
    expect(slipway.events.filter(({ type }) => type === 'drift.found')).toHaveLength(1);
  });

  it('goes on repairing after a repair that could not even poll', async () => {
    const { slipway, world } = await startToyWith(toy({}, { lifecycle: { drift: { mode: 'repair' } } }));
    world.cluster.nodes = 5;
    world.beforePoll = script([undefined], unreadable('A page.'));
    await slipway.tickAt(slipway.clock.after(6 * 3600));
    expect((await slipway.history('one'))[0].status).toBe('failed');
    world.beforePoll = () => undefined;
    await slipway.tickAt(slipway.clock.after(5 * 60));
    expect(world.cluster.nodes).toBe(1);
  });

  it('that finds a gone cluster again shows it as it was', async () => {
    const { slipway, world } = await startToyWith();
    world.beforePoll = script(['deny', 'deny']);
    await slipway.check('one');
    slipway.pass(90);
    expect((await slipway.check('one')).status).toBe('gone');
    await slipway.plan(toy());
    expect((await slipway.get('one')).status).toBe('ready');
  });

  it('names what is left to do when no field differs', async () => {
    const { slipway, driver, step } = await startToyWith();
    driver.plan.apply = () => ({
      changes: [],
      steps: [step('configure', 'scale', 1, { title: 'Roll the nodes' })],
    });
    expect((await slipway.check('one')).drift).toMatchObject({
      status: 'drifted',
      fields: [{ path: 'scale', note: 'Left to do: Roll the nodes' }],
    });
  });

  it('is made by a plan too, which is no update', async () => {
    const { slipway, world } = await startToyWith();
    const { updatedAt } = await slipway.get('one');
    slipway.pass(60);
    world.health = () => pending('A node is down.');
    await slipway.plan(toy({ nodes: 2 }));
    expect(await slipway.get('one')).toMatchObject({
      health: { status: 'unhealthy', reason: 'A node is down.' },
      updatedAt,
    });
  });
});
