import { describe, expect, it } from 'vitest';
import { startHarness } from '../support/harness.ts';
import { AWS, manifest } from '../kinds/hopsworks/fixtures.ts';
import { startToy, startToyWith, toy } from './toy.ts';

describe('a machine started from the AWS console', () => {
  it('takes a Hopsworks cluster through its life from bare manifests', async () => {
    const slipway = await startHarness();
    const { name } = manifest({}, AWS);
    const runs = [
      ['create', manifest({}, AWS)],
      ['update', manifest({ open_ports: { ssh: true } }, AWS)],
      ['upgrade', manifest({ version: '3.8.0' }, AWS)],
      ['delete', { name }],
    ] as const;
    for (const [machine, input] of runs) {
      const { status, output } = await slipway.execute(machine, input);
      expect([status, JSON.parse(output!).status]).toEqual(['SUCCEEDED', 'succeeded']);
    }
    const history = await slipway.history(name);
    expect(history.map(({ type }) => type)).toEqual(['delete', 'upgrade', 'update', 'create']);
    expect(history[0].requestedBy).toBe('execution:delete:by-hand-4');
    expect(slipway.simulator('hopsworks').clusters()).toEqual([]);
  });

  it("hands over when the change is another machine's", async () => {
    const { slipway, world } = await startToyWith();
    const phases = new Set();
    slipway.intercept = (_name, event: any, invoke) => (phases.add(event.phase), invoke());
    expect((await slipway.execute('create', toy({ version: 2 }))).status).toBe('SUCCEEDED');
    expect((await slipway.history('one'))[0]).toMatchObject({ type: 'upgrade', status: 'succeeded' });
    expect(phases).toContain('gate');
    expect(world.sent).toEqual(['version 2']);
  });

  it('fails with the reason when the upgrade was rolled back', async () => {
    const { slipway, world } = await startToyWith();
    world.brokenVersion = 2;
    expect(await slipway.execute('upgrade', toy({ version: 2 }))).toMatchObject({
      status: 'FAILED',
      error: 'rolled-back',
      cause: expect.stringContaining('That version does not boot'),
    });
  });

  it('replaces only when the input says so', async () => {
    const { slipway, world } = await startToyWith();
    expect((await slipway.execute('create', toy({ zone: 'b' }))).cause).toContain('--replace');
    expect((await slipway.execute('create', { manifest: toy({ zone: 'b' }), replace: true })).status).toBe(
      'SUCCEEDED',
    );
    expect(world.sent).toEqual(['delete', 'create', 'scale 1']);
  });

  describe.each(['create', 'update', 'upgrade', 'delete'])('%s', (machine) => {
    it.each([
      [toy({ nodez: 2 }), 'spec.nodez: unknown key; did you mean "nodes"?'],
      [{}, 'name: is required'],
      ['just text', 'must be a mapping'],
      [[toy()], 'must be a mapping, not a list'],
      [{ resume: 7 }, 'resume: must be a mapping'],
    ])('fails on the input %j with a readable cause, and stores nothing', async (input, cause) => {
      const { slipway } = await startToy();
      const before = await slipway.items();
      expect(await slipway.execute(machine, input)).toMatchObject({
        status: 'FAILED',
        error: 'rejected',
        cause: expect.stringContaining(cause),
      });
      expect(await slipway.items()).toEqual(before);
    });
  });

  it('names a missing connection or cluster', async () => {
    const { slipway } = await startToy();
    expect((await slipway.execute('create', toy({}, { connection: 'nope' }))).cause).toContain(
      'slipway connection set nope',
    );
    expect((await slipway.execute('delete', { name: 'nope' })).cause).toContain('no cluster named "nope"');
  });

  it('takes the lock once when its first task is repeated', async () => {
    const { slipway } = await startToy();
    slipway.intercept = async (_name, event: any, invoke) => (
      event.task === 'enter' && (await invoke()),
      invoke()
    );
    expect((await slipway.execute('create', toy())).status).toBe('SUCCEEDED');
    expect(await slipway.history('one')).toHaveLength(1);
  });
});

describe('an execution stopped in the AWS console', () => {
  it.each([
    [{ nodes: 2, addons: ['dns'] }, 'cancelled', ['scale 1']],
    [{ version: 2, nodes: 2 }, 'needs-attention', ['version 2']],
  ])('ends the apply of %j as %s, sends nothing more, and can be retried', async (spec, status, sent) => {
    const { slipway, world } = await startToyWith();
    slipway.once(
      () => world.sent.length > 0,
      async () => {
        await slipway.stopExecutions();
        throw new Error('The execution is gone.');
      },
    );
    expect(await slipway.apply(toy(spec))).toMatchObject({
      status,
      error: expect.stringContaining('stopped in Step Functions'),
    });
    expect(world.sent).toEqual(sent);
    expect((await slipway.run('retry', 'one')).status).toBe('succeeded');
    expect(world.cluster).toMatchObject(spec);
  });
});
