import { describe, expect, it } from 'vitest';
import { AwsError } from '../../infra/local/clients.ts';
import { startApplication } from '../../infra/testing/application.ts';
import { oceanEcs } from '../conformance/cases/ocean-ecs.ts';
import { startHarness } from '../support/harness.ts';

const NAMES = ['a', 'b'];
const TO_NEXT = { selector: 'env=prod', set: { 'spec.image_id': 'ami-02' }, soak: '10m' };

/** `statuses` are served while the first cluster's wave soaks, and 200 otherwise. */
async function startFleet(statuses: number[], names = NAMES) {
  const slipway = await startHarness({ simulate: ['ocean-ecs'] });
  const vendor = slipway.simulator('ocean-ecs');
  let isSoaking = false;
  slipway.intercept = (name, event: any, invoke) => {
    if (name === 'step') isSoaking = event.stage === 'soak';
    return invoke();
  };
  const url = await startApplication(() => ({ status: (isSoaking && statuses.shift()) || 200 }));
  const allow = (targets = [url]) =>
    slipway.call(
      'PUT',
      'connections/sandbox-ocean-ecs',
      {
        ...vendor.connection,
        check_targets: targets,
      },
      { force: true },
    );
  await allow();
  const manifest = (name, spec = {}, checks: object[] = [{ name: 'shop', http: { url } }]) => ({
    kind: 'ocean-ecs',
    name,
    connection: 'sandbox-ocean-ecs',
    labels: { env: 'prod' },
    spec: { ...oceanEcs.specs.created, cluster_name: name, ...spec },
    lifecycle: { upgrade: { checks } },
  });
  for (const name of names) await slipway.apply(manifest(name));
  const settled = async ({ id }: any) => (await slipway.idle(), slipway.call<any>('GET', `rollouts/${id}`));
  return {
    slipway,
    manifest,
    allow,
    settled,
    roll: async (request) => settled(await slipway.call('POST', 'rollouts', request)),
    images: () => vendor.clusters().map(({ id }) => vendor.truthOf(id).version),
  };
}

describe("a check in a rollout's soak", () => {
  it('leaves a halted rollout saying that the rollback needs approval', async () => {
    const { slipway, manifest, roll, settled } = await startFleet([503, 503, 503]);
    const { lifecycle, ...rest } = manifest('a');
    const guarded = {
      ...rest,
      spec: { ...rest.spec, image_id: 'ami-02' },
      lifecycle: { ...lifecycle, approval: true },
    };
    const halted = await roll({ manifests: [guarded, manifest('b', { image_id: 'ami-02' })] });
    expect(halted).toMatchObject({ status: 'halted', waiting: { approval: 1 } });
    expect(halted.waves[0][0].message).toMatch(
      /^Check "shop" failed.* The rollback needs approval.*approve a`/,
    );

    const [{ waiting }] = await slipway.history('a');
    await slipway.request('POST', `/v1/clusters/a/approve?digest=${waiting!.digest}`, undefined, {}, 'other');
    expect((await settled(halted)).waiting).toBeUndefined();
  });

  it('halts the rollout and rolls the canary back, and a resume tries it again', async () => {
    const { slipway, manifest, roll, settled, images } = await startFleet([200, 503, 200, 503, 503]);
    const [old] = images();
    const rollout = await roll(TO_NEXT);
    const [[canary]] = rollout.waves;
    expect([rollout.status, canary.status]).toEqual(['halted', 'unhealthy']);
    expect(canary.message).toMatch(/^Check "shop" failed 3 times: HTTP 503 at .* A rollback was asked for/);
    expect(await slipway.finished({ id: canary.rollback })).toMatchObject({
      type: 'rollback',
      status: 'succeeded',
    });
    expect(images()).toEqual([old, old]);
    expect((await slipway.call<any>('GET', `operations/${canary.rollback}/logs`)).items[0].text).toContain(
      'Check "shop" failed 3 times',
    );
    expect((await slipway.plan(manifest('a', { image_id: 'ami-02' }))).refusal).toMatch(
      /failed a check in its rollout's soak.* run `slipway apply --retry`/,
    );

    expect((await settled(await slipway.call('POST', `rollouts/${rollout.id}/resume`))).status).toBe(
      'succeeded',
    );
    expect(images()).toEqual(['ami-02', 'ami-02']);
  });

  it('rolls back a canary that fails only after a resume', async () => {
    const statuses: number[] = [];
    const { slipway, roll, settled, images, allow } = await startFleet(statuses);
    const [old] = images();
    slipway.once(
      (event: any) => event.stage === 'soak',
      () => allow([]),
    );
    const rollout = await roll(TO_NEXT);
    expect([rollout.waves[0][0].status, images()]).toEqual(['unverified', ['ami-02', old]]);

    await allow();
    statuses.push(503, 503, 503);
    const resumed = await settled(await slipway.call('POST', `rollouts/${rollout.id}/resume`));
    expect([resumed.waves[0][0].status, images()]).toEqual(['unhealthy', [old, old]]);
  });

  it('lets two blips pass', async () => {
    const { roll } = await startFleet([503, 200, 503]);
    expect((await roll(TO_NEXT)).status).toBe('succeeded');
  });

  it.each([1, 2])(
    'halts it, with one rollback, although write %i from the last failure on is lost',
    async (lost) => {
      const statuses = [503, 503, 503, 503];
      const { slipway, roll, images } = await startFleet(statuses);
      const [old] = images();
      let writes = 0;
      slipway.interceptAws = (_service, action, input, call) => {
        const isRollouts = action === 'PutItem' && input.Item.pk.S.startsWith('rollout#');
        if (isRollouts && statuses.length <= 1 && (writes += 1) === lost)
          throw new AwsError('ValidationException', 'Lost.');
        return call();
      };
      expect((await roll(TO_NEXT)).status).toBe('halted');
      expect(writes).toBeGreaterThan(lost);
      expect(images()).toEqual([old, old]);
      expect((await slipway.history('a')).map(({ type }) => type)).toEqual(['rollback', 'upgrade', 'create']);
    },
  );

  it('lets a blip in each cluster of a large wave pass, one after the other', async () => {
    const names = Array.from({ length: 13 }, (_, index) => `c${index + 10}`);
    const statuses = Array.from({ length: 12 * 12 }, (_, index) => (index % 13 === 0 ? 503 : 200));
    const { roll } = await startFleet(statuses, names);
    expect((await roll({ ...TO_NEXT, canary: 12, max_failures: 0 })).error).toBeUndefined();
  });

  it('does not hold up the rollout that removes it', async () => {
    const { roll, manifest } = await startFleet(Array(50).fill(503));
    expect((await roll({ manifests: NAMES.map((name) => manifest(name, {}, [])) })).status).toBe('succeeded');
  });

  it('can be waived', async () => {
    const { slipway, roll } = await startFleet(Array(50).fill(503));
    expect((await roll({ ...TO_NEXT, waive: ['shop'] })).status).toBe('succeeded');
    expect((await slipway.history('a'))[0].flags).toEqual({ waive: ['shop'] });
  });

  it('applies although the rolled-out manifests drop it, and those can be resumed', async () => {
    const { slipway, roll, settled, manifest } = await startFleet([503, 503, 503]);
    const rollout = await roll({
      manifests: NAMES.map((name) => manifest(name, { image_id: 'ami-02' }, [])),
    });
    expect(rollout.waves[0][0].status).toBe('unhealthy');
    expect((await settled(await slipway.call('POST', `rollouts/${rollout.id}/resume`))).status).toBe(
      'succeeded',
    );
  });

  it('takes back no upgrade but its own', async () => {
    const { slipway, roll, manifest, images } = await startFleet([503, 503, 503]);
    await slipway.apply(manifest('a', { image_id: 'ami-02' }));
    const rollout = await roll({ ...TO_NEXT, set: { 'spec.max_size': 19 } });
    expect(rollout.waves[0][0]).toSatisfy(({ status, rollback }: any) => status === 'unhealthy' && !rollback);
    expect(images()[0]).toBe('ami-02');
  });
});
