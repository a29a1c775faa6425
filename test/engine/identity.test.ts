/** Which cluster is ours survives rotations, other accounts and a secret store that lags. */
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { done } from '../../shared/model/driver.ts';
import { TransientError } from '../../shared/model/errors.ts';
import { startToy, startToyWith, toy } from './toy.ts';

const KEY = 'the-key-to-the-toy-box';
const connection = (secrets = {}, key = KEY) => ({ kind: 'toy', key, secrets });

/** A toy that remembers where it put its cluster, and finds it only there. */
async function startPlaced(secrets, zone) {
  const scene = await startToy();
  const { slipway, driver, world } = scene;
  const { observe, actions } = driver;
  const { start } = actions.create;
  driver.state = z.object({ id: z.string().optional(), place: z.string().optional() });
  actions.create.start = async (context, goal) => {
    await context.saveState({ id: 'toy-1', place: `/zones/${context.spec.zone}` });
    return start(context, goal);
  };
  driver.observe = async ({ state }) =>
    state.id === 'toy-1' && state.place === `/zones/${world.cluster?.zone}` ? observe() : undefined;
  await slipway.setConnection('toys', connection(secrets));
  expect((await slipway.apply(toy({ zone }))).status).toBe('succeeded');
  return scene;
}

/** Rewrites the stored state, as the first release would have masked it. */
async function plantState(slipway, state) {
  slipway.interceptAws = (_service, action, input, call) => {
    if (action === 'PutItem' && input.Item.memory) input.Item.memory.S = JSON.stringify(state);
    return call();
  };
  await slipway.check('one');
  slipway.interceptAws = undefined;
}

async function expectDeleted({ slipway, world }) {
  expect((await slipway.run('delete', 'one')).status).toBe('succeeded');
  expect(world.cluster).toBeUndefined();
  expect([...slipway.secrets.keys()].filter((name) => name.startsWith('clusters/'))).toEqual([]);
}

describe("a driver's state", () => {
  it.each([
    ['an unused secret that equals part of it', 'north-pole'],
    ['a secret that the spec put into it', '${secret:ZONE}'],
  ])('outlives the rotation of %s', async (_name, zone) => {
    const scene = await startPlaced({ ZONE: 'north-pole' }, zone);
    await scene.slipway.setConnection('toys', connection({ ZONE: 'south-pole' }));
    await expectDeleted(scene);
    expect((await scene.slipway.everythingVisible()).includes('north-pole')).toBe(zone === 'north-pole');
  });

  it.each([
    ['the connection', (slipway) => slipway.setConnection('toys', connection({ ZONE: 'south-pole' }))],
    [
      'one secret',
      (slipway) => slipway.call('POST', 'connections/toys/secrets', { name: 'ZONE', value: 'south' }),
    ],
  ])('that was masked by name is repaired before %s is rotated', async (_name, rotate) => {
    const scene = await startPlaced({ ZONE: 'north-pole' }, 'north-pole');
    await plantState(scene.slipway, { id: 'toy-1', place: '/zones/${secret:ZONE}' });
    await rotate(scene.slipway);
    await expectDeleted(scene);
  });

  it('gets back an id that was masked by name, though the secret is long gone', async () => {
    const scene = await startPlaced({}, 'a');
    await plantState(scene.slipway, { id: '${secret:OLD}-1', place: '/zones/a' });
    await expectDeleted(scene);
  });
});

describe('a secret store that lags', () => {
  it('gives a step what the step before put in the vault', async () => {
    const { slipway, driver, kind } = await startToyWith();
    const read: unknown[] = [];
    Object.assign(kind, { requires: { vault: true } });
    slipway.areSecretsStale = true;
    driver.actions.scale.start = async ({ vault }, nodes) => {
      read.push(vault.get('token'));
      await vault.put('token', `token-${nodes}`);
      return done;
    };
    const lifecycle = { deadlines: { health: '1s' } };
    for (const nodes of [2, 3, 4]) await slipway.apply(toy({ nodes }, { lifecycle }));
    expect(read).toEqual([undefined, 'token-2', 'token-3']);
  });

  it('gives the next apply the secret that was just rotated', async () => {
    const { slipway, world } = await startToyWith();
    slipway.areSecretsStale = true;
    for (const value of ['old-value', 'new-value'])
      await slipway.setConnection('toys', connection({ A: value }));
    await slipway.apply(toy({ addons: ['${secret:A}'] }));
    expect(world.sent).toEqual(['addon new-value']);
  });
});

describe('a new connection', () => {
  async function startWithAccounts() {
    const scene = await startToyWith();
    const { observe } = scene.driver;
    scene.driver.observe = async ({ connection: { key } }) => {
      if (key === 'unreachable') throw new TransientError('No route.');
      return key === 'another account' ? undefined : observe();
    };
    return scene;
  }

  it('that cannot see a cluster is refused, unless it is forced, and leaves no copy', async () => {
    const { slipway } = await startWithAccounts();
    await expect(slipway.setConnection('toys', connection({}, 'another account'))).rejects.toThrow('--force');
    expect([...slipway.secrets.values()].join()).not.toContain('another account');
    expect(await slipway.everythingVisible()).not.toContain('"another account"');
    await slipway.setConnection('toys', connection({}, 'another account'), { force: true });
    expect((await slipway.check('one')).health.status).toBe('unknown');
  });

  it('that cannot be tried is stored, with a warning', async () => {
    const { slipway } = await startWithAccounts();
    expect((await slipway.setConnection('toys', connection({}, 'unreachable'))).warning).toContain(
      'No route.',
    );
    expect((await slipway.setConnection('toys', connection())).warning).toBeUndefined();
  });

  it('is not blamed for a cluster that was deleted elsewhere', async () => {
    const { slipway, world } = await startWithAccounts();
    world.cluster = undefined;
    await expect(slipway.setConnection('toys', connection({}, 'a new key'))).resolves.toMatchObject({
      warning: expect.stringContaining('through the old connection too'),
    });
  });

  it('cannot be deleted while an operation is moving a cluster to it', async () => {
    const lifecycle = { approval: true };
    const { slipway } = await startToyWith(toy({}, { lifecycle }));
    await slipway.setConnection('next', connection());
    await slipway.apply(toy({}, { lifecycle, connection: 'next' }));
    await expect(slipway.call('DELETE', 'connections/next')).rejects.toThrow('is moving cluster "one" to it');
    await slipway.run('cancel', 'one');
    await slipway.call('DELETE', 'connections/next');
  });
});
