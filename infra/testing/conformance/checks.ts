/** An upgrade is gated on the application, whatever the vendor says of it. */
import { describe, expect, it } from 'vitest';
import type { Operation } from '../../../shared/model/operation.ts';
import { startApplication } from '../application.ts';
import type { ManifestInput } from '../client.ts';
import { beginCreated, expectStatus, type Conformance, type Scene } from './scene.ts';

const SOAK_SECONDS = 600;
const INTERVAL_SECONDS = 30;

interface Checked extends Scene {
  readonly upgrade: ManifestInput;
  /** When the application was asked, and found on the new version. */
  readonly askedAt: number[];
}

/** `statusOf` is the application's, given whether the cluster truly runs another version than it began with. */
async function beginChecked(
  subject: Conformance,
  statusOf: (isUpgraded: boolean) => number,
): Promise<Checked> {
  const scene = await beginCreated(subject);
  const { slipway, vendor, truth, manifest } = scene;
  const { version } = truth();
  const askedAt: number[] = [];
  const url = await startApplication(() => {
    const isUpgraded = truth().version !== version;
    if (isUpgraded) askedAt.push(slipway.clock.now());
    return { status: statusOf(isUpgraded) };
  });
  await slipway.setConnection(`sandbox-${subject.kind.name}`, { ...vendor.connection, check_targets: [url] });
  const upgrade = { soak: `${SOAK_SECONDS}s`, checks: [{ name: 'shop', http: { url } }] };
  return { ...scene, askedAt, upgrade: { ...manifest('upgraded'), lifecycle: { upgrade } } };
}

export function describeChecks(subject: Conformance): void {
  describe.skipIf(!subject.specs.upgraded)('with a check', () => {
    it('rolls back an upgrade that breaks the application, or says that it cannot', async () => {
      const { slipway, upgrade, truth, name } = await beginChecked(subject, (isUpgraded) =>
        isUpgraded ? 503 : 200,
      );
      const before = { truth: truth(), spec: (await slipway.get(name)).spec };
      const operation = await slipway.apply(upgrade);
      expect(operation.error).toMatch(
        /^Check "shop" failed 3 times: HTTP 503 at [\d:]{8}, [\d:]{8}, [\d:]{8} /,
      );

      const isBack = truth().version === before.truth.version;
      expectStatus(operation, isBack ? 'rolled-back' : 'needs-attention');
      expectStatus(operation, subject.afterFailedCheck ?? operation.status);
      const cluster = await slipway.get(name);
      expect(cluster).toMatchObject({ status: isBack ? 'ready' : 'needs-attention', spec: before.spec });
      expect(cluster.runningVersion).toBe(truth().version);

      // Asking again cannot get round the check.
      expect((await slipway.run('retry', name)).status).not.toBe('succeeded');
      expect((await slipway.get(name)).spec).toEqual(before.spec);
    });

    it('sends nothing if the check fails beforehand, unless it is waived', async () => {
      const { slipway, upgrade, mutations, name } = await beginChecked(subject, () => 500);
      const sent = mutations().length;
      expect(await slipway.apply(upgrade)).toMatchObject({ status: 'failed', errorCode: 'refused' });
      expect(mutations()).toHaveLength(sent);
      expect((await slipway.get(name)).status).toBe('ready');

      const waived = await slipway.run('retry', name, { waive: 'shop' });
      expectStatus(waived, 'succeeded');
      expect(waived).toMatchObject({
        flags: { waive: ['shop'] },
        checks: [{ name: 'shop', isWaived: true }],
      });
    });

    it('watches the whole soak, although Slipway is down for an hour in the middle of it', async () => {
      const scene = await beginChecked(subject, () => 200);
      expectStatus(await applyWithCrash(scene, () => scene.askedAt.length >= 8), 'succeeded');
      const gaps = scene.askedAt.slice(1).map((at, index) => (at - (scene.askedAt[index] ?? at)) / 1000);
      expect(Math.max(...gaps)).toBeGreaterThan(3600);
      const watched = gaps.filter((gap) => gap <= INTERVAL_SECONDS).reduce((sum, gap) => sum + gap, 0);
      expect(watched).toBeGreaterThanOrEqual(SOAK_SECONDS);
    });

    it('counts the failures from before a crash', async () => {
      const statuses = [200, 503, 200, 503, 200, 200, 200, 503];
      const scene = await beginChecked(subject, (isUpgraded) => (isUpgraded && statuses.shift()) || 200);
      const { error } = await applyWithCrash(scene, () => statuses.length <= 3);
      expect(error).toMatch(/^Check "shop" failed 3 times/);
    });
  });
}

/** Once `isTime`, every step fails until the execution is lost, and an hour passes before the tick resumes it. */
async function applyWithCrash({ slipway, upgrade }: Checked, isTime: () => boolean): Promise<Operation> {
  slipway.intercept = (name, _event, invoke) =>
    name === 'step' && isTime() ? Promise.reject(new Error('The function crashed.')) : invoke();
  const { id } = await slipway.submit(upgrade);
  await slipway.idle();
  // A kind that bakes is in its first soak before the gate.
  const soak = { seconds: SOAK_SECONDS };
  expect(await slipway.call('GET', `operations/${id}`)).toMatchObject({ status: 'running', soak });
  slipway.intercept = undefined;
  slipway.pass(3600);
  return slipway.finished({ id });
}
