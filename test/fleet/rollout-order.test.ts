import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { inWaves } from '../../shared/engine/rollouts/waves.ts';
import { digestOf } from '../../shared/model/digest.ts';
import { rolloutRequestSchema } from '../../shared/model/rollout.ts';
import { parse } from '../../shared/model/validation.ts';
import { cluster, startFleet } from './scene.ts';

const ORDER = 'env=dev,staging,prod';
const CHANGE = { selector: 'env', set: { 'spec.version': '3.8.0' } };
const inEnv = (name, env, lifecycle = {}) => cluster(name, lifecycle, { workers: [] }, { env });
const namesIn = ({ waves }) => waves.map((wave) => wave.map(({ cluster }) => cluster).join(' '));

/** A name's first letter is its stage. Those in `upToDate` are selected, and would not change. */
function wavesOf(names: string, request, upToDate: string[] = []) {
  const envs = { d: 'dev', s: 'staging', p: 'prod', q: 'qa' };
  const selected: any[] = names
    .split(' ')
    .map((name) => ({ name, labels: envs[name[0]] ? { env: envs[name[0]] } : {} }));
  const targets = selected.filter(({ name }) => !upToDate.includes(name)).map((desired) => ({ desired }));
  return inWaves(targets, selected, parse(rolloutRequestSchema, { ...CHANGE, ...request }, 'It')).map(
    (wave) => wave.map(({ desired }) => desired.name).join(' '),
  );
}

describe('the waves', () => {
  it.each([
    [{ wave: 2 }, ['p1', 'p2 s1', 'd1 d2']],
    [{ wave: 2, canary: ['d2', 's1'] }, ['s1 d2', 'p1 p2', 'd1']],
    [{ order: ORDER, wave: 9 }, ['d1', 'd2', 's1', 'p1 p2']],
    [{ order: ORDER, wave: 9, canary: 3 }, ['d1 d2', 's1', 'p1 p2']],
    [{ order: ORDER, wave: '50%', canary: ['d2'] }, ['d2', 'd1', 's1', 'p1', 'p2']],
    [{ order: ' env = lab, prod, staging, dev ', wave: 9 }, ['p1', 'p2', 's1', 'd1 d2']],
  ])('for %j are %j', (request, waves) => {
    expect(wavesOf('p1 p2 s1 d1 d2', request)).toEqual(waves);
  });

  it('begin with the first stage that has something to change', () => {
    expect(wavesOf('p1 s1 d1', { order: ORDER, canary: ['d1', 's1'] }, ['d1'])).toEqual(['s1', 'p1']);
    expect(wavesOf('d1', { order: ORDER, canary: ['d1'] }, ['d1'])).toEqual([]);
  });

  it.each([
    ['d1 q1 x1', { order: ORDER }, 'does not place q1 (env=qa), x1 (no label env).'],
    ['d1', { order: 'constructor=a' }, 'does not place d1 (no label constructor)'],
    ['d1 p1', { order: ORDER, canary: ['p1'] }, '"p1" is in the stage prod, but dev goes first'],
    ['d-one p1', { canary: ['d-on'] }, 'did you mean "d-one"?'],
    [
      'd0 d1',
      { canary: ['d0'] },
      'already on d0, which leaves no canary. Nothing was started. Name one of d1',
    ],
    ['d1', { canary: [] }, 'canary: must'],
    ['d1', { canary: 0 }, 'canary: must be a count'],
    ['d1', { canary: 'd1' }, 'canary: must be a count'],
    ...['env', 'env=', 'env=dev,,prod', 'env=dev,dev', 'env=dev,tier=db', 'dev,prod'].map(
      (order): [string, object, string] => ['d1', { order }, 'order: must be a label and its values'],
    ),
  ])('of %s are refused for %j', (names, request, message) => {
    expect(() => wavesOf(names, request, ['d0'])).toThrow(message);
  });

  it('hold each cluster once, and never mix stages or go back to one', () => {
    const stages = fc.array(fc.constantFrom('d', 's', 'p'), { minLength: 1, maxLength: 40 });
    const size = fc.integer({ min: 1, max: 100 });
    const share = size.map((percent) => `${percent}%`);
    const property = fc.property(stages, size, fc.oneof(size, share), (letters, canary, wave) => {
      const names = letters.map((letter, index) => letter + index);
      const waves = wavesOf(names.join(' '), { order: ORDER, canary, wave });
      expect(waves.join(' ').split(' ').sort()).toEqual(names.toSorted());
      for (const each of waves) expect(each).toMatch(/^([dsp])\d+( \1\d+)*$/);
      expect(waves.map(([letter]) => letter).join('')).toMatch(/^d*s*p*$/);
    });
    fc.assert(property, { seed: 1 });
  });
});

describe('a rollout', () => {
  it('goes stage by stage, from the API and from an execution', async () => {
    const { slipway, sent } = await startFleet(inEnv('a', 'prod'), inEnv('b', 'dev'), inEnv('c', 'dev'));
    const settings = { order: ORDER, canary: ['c'], wave: 5, soak: '1m' };
    const preview = await slipway.call('POST', 'rollouts/preview', { ...CHANGE, ...settings });
    expect(namesIn(preview)).toEqual(['c', 'b', 'a']);

    const input = { action: 'upgrade', selector: 'env', version: '3.8.0', ...settings };
    expect((await slipway.execute('rollout', input)).status).toBe('SUCCEEDED');
    expect(sent()).toEqual(['POST c/upgrade', 'POST b/upgrade', 'POST a/upgrade']);
    const [{ id }] = (await slipway.call('GET', 'rollouts')).items;
    const rollout = await slipway.call('GET', `rollouts/${id}`);
    expect(rollout.order).toBe(ORDER);
    // Released clients refuse any other key in `strategy`.
    expect(rollout.strategy).toEqual({ canary: 1, wave: 5, soak: '1m', max_failures: 0 });
    expect(rollout.waves.flat().map(({ stage }) => stage)).toEqual(['dev', 'dev', 'prod']);

    expect(await slipway.execute('rollout', { ...CHANGE, order: 'env=dev' })).toMatchObject({
      error: 'rejected',
      cause: expect.stringContaining('does not place a (env=prod)'),
    });
  });

  it('without an order has the digest that it had before there were orders', async () => {
    const { slipway } = await startFleet(inEnv('a', 'prod'), inEnv('b', 'dev'));
    const request = { ...CHANGE, canary: 1, wave: '25%', soak: '10m', max_failures: 0 };
    expect((await slipway.call('POST', 'rollouts/preview', CHANGE)).digest).toBe(
      digestOf([request, [['a'], ['b']]]),
    );
  });

  it('says what it waits for, and stops asking for an approval as soon as it has been given', async () => {
    const maintenance_window = { start: '0 15 * * *', duration: '4h', time_zone: 'UTC' };
    const { slipway } = await startFleet(
      inEnv('a', 'dev', { approval: true }),
      inEnv('b', 'dev', { maintenance_window }),
    );
    const seen: any = {};
    async function look({ control }) {
      const read = () => slipway.call('GET', `rollouts/${control.rollout}`);
      const held = await read();
      if (!held.waiting?.approval || !held.waiting.window) return slipway.once(isWave, look);
      Object.assign(seen, { held, listed: (await slipway.call('GET', 'rollouts')).items[0] });
      const [{ waiting }] = await slipway.history('a');
      await slipway.request(
        'POST',
        `/v1/clusters/a/approve?digest=${waiting!.digest}`,
        undefined,
        {},
        'other',
      );
      seen.approved = await read();
      await slipway.call('POST', `rollouts/${control.rollout}/cancel`);
    }
    const isWave = ({ stage }: any) => stage === 'wave';
    slipway.once(isWave, look);
    await slipway.call('POST', 'rollouts', { ...CHANGE, canary: 2 });
    await slipway.idle();

    expect(seen.listed.waiting).toEqual({ approval: 1, window: 1 });
    expect(seen.held.waves[0]).toMatchObject([
      {
        waiting: { for: 'approval', command: 'slipway approve a' },
        message: expect.stringContaining('`slipway approve a`'),
      },
      { waiting: { for: 'window', until: '2030-01-07T15:00:00.000Z' } },
    ]);
    expect(seen.approved.waiting).toEqual({ approval: 0, window: 1 });
    expect(JSON.stringify(seen.approved)).not.toContain('slipway approve');
  });
});
