import { describe, expect, it } from 'vitest';
import { startToy, startToyWith, toy } from './toy.ts';

/** Holds every step back until the returned function is called. */
function holdSteps(slipway) {
  let release;
  const released = new Promise((resolve) => (release = resolve));
  slipway.intercept = (name, _event, invoke) => (name === 'step' ? released.then(invoke) : invoke());
  return release;
}

describe('one operation at a time', () => {
  it.each([
    ['a new name', startToy],
    ['an existing cluster', startToyWith],
  ])('runs one of twenty simultaneous applies to %s, and returns 409 to the rest', async (_what, start) => {
    const { slipway, world } = await start();
    const release = holdSteps(slipway);
    const responses = await Promise.all(
      Array.from({ length: 20 }, (_, index) =>
        slipway.request('PUT', '/v1/clusters/one', toy({ nodes: index + 2 })),
      ),
    );
    const winner = responses.findIndex(({ status }) => status === 202);
    const { id } = responses[winner].body;
    const losers = responses.filter((_, index) => index !== winner);
    expect(losers.map(({ status, body }) => [status, body.operation])).toEqual(Array(19).fill([409, id]));

    release();
    expect((await slipway.finished({ id })).status).toBe('succeeded');
    expect(world.cluster.nodes).toBe(winner + 2);
    expect(
      (await slipway.history('one')).filter(
        (operation) => operation.createdAt >= responses[winner].body.createdAt,
      ),
    ).toHaveLength(1);
  });

  it('refuses to plan, delete or retry under a held lock', async () => {
    const { slipway } = await startToyWith();
    const release = holdSteps(slipway);
    await slipway.submit(toy({ nodes: 2 }));
    await expect(slipway.plan(toy())).rejects.toMatchObject({ code: 'locked' });
    await expect(slipway.run('delete', 'one')).rejects.toMatchObject({ code: 'locked' });
    await expect(slipway.run('retry', 'one')).rejects.toMatchObject({ code: 'locked' });
    release();
  });
});

describe('an Idempotency-Key', () => {
  const put = (slipway, manifest) =>
    slipway.request('PUT', '/v1/clusters/one', manifest, { 'idempotency-key': 'k1' });

  it('gives the same operation to simultaneous and to later repeats', async () => {
    const { slipway, world } = await startToy();
    const responses = await Promise.all([1, 2, 3, 4].map(() => put(slipway, toy())));
    await slipway.idle();
    responses.push(await put(slipway, toy()));
    expect(new Set(responses.map(({ status, body }) => `${status} ${body.id}`)).size).toBe(1);
    expect(responses.at(-1)!.body.status).toBe('succeeded');
    expect(world.sent).toEqual(['create', 'scale 1']);
  });

  it('takes its place in the history when it gets the lock, not when it first asked for it', async () => {
    const { slipway } = await startToyWith();
    slipway.interceptAws = async (_service, _action, input: any, call) => {
      const output = await call();
      if (input.Item?.sk.S !== 'request') return output;
      slipway.interceptAws = undefined;
      throw Object.assign(new Error('The function died.'), { name: 'ValidationException' });
    };
    expect((await put(slipway, toy({ nodes: 5 }))).status).toBe(500);
    slipway.pass(60);
    const between = await slipway.apply(toy({ nodes: 2 }));
    const { body: repeated } = await put(slipway, toy({ nodes: 5 }));
    expect((await slipway.finished(repeated)).status).toBe('succeeded');
    expect((await slipway.history('one')).slice(0, 2).map(({ id }) => id)).toEqual([repeated.id, between.id]);
  });

  it('cannot be used for another request', async () => {
    const { slipway } = await startToy();
    await put(slipway, toy());
    await slipway.idle();
    expect(await put(slipway, toy({ nodes: 5 }))).toMatchObject({ status: 422, body: { code: 'refused' } });
  });
});

describe('a saved plan', () => {
  it('is refused with 409 once another operation has changed the cluster', async () => {
    const { slipway, world } = await startToyWith();
    const { digest, generation } = await slipway.plan(toy({ nodes: 3 }));
    await slipway.apply(toy({ nodes: 2 }));
    await expect(slipway.submit(toy({ nodes: 3 }), { digest, generation })).rejects.toMatchObject({
      code: 'stale-plan',
    });
    expect(await slipway.apply(toy({ nodes: 3 }), { digest })).toMatchObject({
      status: 'failed',
      errorCode: 'stale-plan',
    });
    expect(world.cluster.nodes).toBe(2);
    await expect(slipway.run('retry', 'one')).rejects.toThrow('Plan and apply again');
  });

  it('is refused when an outside edit has added a step to it', async () => {
    const { slipway, world } = await startToyWith(toy({ addons: ['dns'] }));
    const { digest, generation } = await slipway.plan(toy({ nodes: 3, addons: ['dns'] }));
    world.cluster.addons = [];
    expect((await slipway.apply(toy({ nodes: 3, addons: ['dns'] }), { digest, generation })).errorCode).toBe(
      'stale-plan',
    );
    expect(world.sent).toEqual([]);
  });

  it('still runs when only an observed value has moved, or an operation changed nothing', async () => {
    const { slipway, world } = await startToyWith();
    const { digest, generation } = await slipway.plan(toy({ nodes: 5 }));
    await slipway.apply(toy());
    world.cluster.nodes = 2;
    expect((await slipway.apply(toy({ nodes: 5 }), { digest, generation })).status).toBe('succeeded');
    expect(world.sent).toEqual(['scale 3']);
  });

  it('does not come back to life when the cluster is deleted', async () => {
    const { slipway } = await startToy();
    const { digest, generation } = await slipway.plan(toy());
    await slipway.apply(toy());
    await slipway.run('delete', 'one');
    await expect(slipway.submit(toy(), { digest, generation })).rejects.toMatchObject({ code: 'stale-plan' });
  });
});

it('keeps history in order while the clock goes back', async () => {
  const { slipway } = await startToyWith();
  const ids: string[] = [];
  for (const env of ['a', 'b', 'c']) {
    slipway.pass(-3600);
    ids.unshift((await slipway.apply({ ...toy(), labels: { env } })).id);
  }
  expect((await slipway.history('one')).slice(0, 3).map(({ id }) => id)).toEqual(ids);
});

it("polls once more after a cancel that arrives during a step's poll", async () => {
  const { slipway, world, driver } = await startToyWith();
  world.busySeconds = 5000;
  const { scale } = driver.actions;
  const { check } = scale;
  scale.check = async (context, goal) => {
    if (context.secondsSinceStart < 120) return check(context, goal);
    scale.check = check;
    await slipway.call('POST', 'clusters/one/cancel');
    world.readyAt = 0;
    return { status: 'pending', progress: 'nearly there' };
  };
  expect((await slipway.apply(toy({ nodes: 2 }))).status).toBe('succeeded');
});
