import { expect, it } from 'vitest';
import { driver } from '../../../shared/kinds/k0s/driver.ts';
import { poll } from '../poll.ts';
import { at, begin, controller, expectStatus, manifest, MINOR, NAME, OLD, PATCH, worker } from './scene.ts';

const HOSTS = [controller(1), worker(11)];
const [SECOND, THIRD] = ['v1.35.2+k0s.0', 'v1.36.1+k0s.0'];

async function opened() {
  const scene = await begin(HOSTS);
  const hops = async (version: string, via?: string[], hosts = HOSTS, more = {}) => {
    const wanted = { ...manifest(hosts, { version, ...more }), lifecycle: { upgrade: { via } } };
    return (await poll(scene.slipway, driver, wanted)).hops();
  };
  return { ...scene, hops };
}

it('takes the hops from `via`, less those that are not on the way', async () => {
  const { hops } = await opened();
  const via = ['v1.32.9+k0s.0', OLD, MINOR.slice(1), SECOND, THIRD];
  expect(await hops(THIRD, via)).toEqual([MINOR, SECOND]);
  expect(await hops(MINOR, via)).toEqual([]);
  expect(await hops(MINOR, [PATCH])).toEqual([PATCH]);
  expect(await hops(MINOR)).toEqual([]);
  expect(await hops(OLD, ['anything'])).toEqual([]);
});

it('has none for a cluster that is replaced', async () => {
  const { hops } = await opened();
  expect(await hops(THIRD, undefined, HOSTS, { config: { spec: { storage: { type: 'kine' } } } })).toEqual(
    [],
  );
});

it('refuses a path that k0s cannot take, and says what to write', async () => {
  const { hops } = await opened();
  await expect(hops(SECOND)).rejects.toThrow('set lifecycle.upgrade.via, for example to [v1.34.1+k0s.0]');
  await expect(hops(THIRD, [MINOR])).rejects.toThrow('needs a release of v1.35 on the way');
  await expect(hops(THIRD, [SECOND, MINOR])).rejects.toThrow(`rising order: [${MINOR}, ${SECOND}]`);
  await expect(hops(SECOND, ['1.34'])).rejects.toThrow('via[0] must be a k0s version');
  await expect(hops('v2.0.0+k0s.0')).rejects.toThrow('too far for one apply');
});

it("refuses hops for a host that is given one version's binary", async () => {
  const { hops } = await opened();
  const withWorker = (fields: object) => [controller(1), worker(11, fields)];
  for (const fields of [
    { k0s_sha256: 'a'.repeat(64) },
    { k0s_download_url: 'https://mirror.invalid/k0s' },
    { k0s_download_url: 'https://mirror.invalid/%%v/k0s' },
  ]) {
    await expect(hops(SECOND, [MINOR], withWorker(fields))).rejects.toThrow(
      `gives ${at(11)} the binary of one version`,
    );
    expect(await hops(MINOR, undefined, withWorker(fields))).toEqual([]);
  }
  expect(
    await hops(SECOND, [MINOR], withWorker({ k0s_download_url: 'https://mirror.invalid/%v/k0s' })),
  ).toEqual([MINOR]);
});

it('finishes an unfinished hop first, unless a later patch takes its place', async () => {
  const { slipway, lab, hops, versions } = await opened();
  lab.host(at(1)).failing['k0s kubectl drain'] = 'cannot evict';
  expectStatus(await slipway.apply(manifest(HOSTS, { version: MINOR })), 'needs-attention');
  expect(versions()).toEqual([MINOR, OLD]);

  expect(await hops(SECOND)).toEqual([MINOR]);
  expect(await hops(THIRD, [PATCH, MINOR, SECOND])).toEqual([MINOR, SECOND]);
  expect(await hops(MINOR)).toEqual([]);
  expect(await hops('v1.34.2+k0s.0')).toEqual([]);
});

it('goes back one hop, to the backup that the failed hop took', async () => {
  const { slipway, lab, apply, versions, cluster, world } = await opened();
  await apply(HOSTS, { version: MINOR });
  lab.faults.arm({ type: 'fail-upgrade', after: 1 });
  const lifecycle = { upgrade: { restore_backup: true } };
  expectStatus(await slipway.apply({ ...manifest(HOSTS, { version: SECOND }), lifecycle }), 'rolled-back');
  expect([versions(), cluster().minor, world.harm]).toEqual([[MINOR, MINOR], 34, []]);
  expect((await slipway.get(NAME)).runningVersion).toBe(MINOR);
});

it('gates each step that moves hosts, and no other', async () => {
  const { slipway } = await opened();
  const { input } = await poll(slipway, driver, manifest(HOSTS, { version: PATCH }));
  const gated = driver.plan.apply(input).steps.filter((step) => step.gated);
  expect(gated.map(({ action, subject }) => `${action} ${subject}`)).toEqual([
    `change-version ${at(1)}`,
    `change-version ${at(11)}`,
  ]);
});
