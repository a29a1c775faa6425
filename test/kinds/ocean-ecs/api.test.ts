import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { startOceanEcs } from '../../../shared/kinds/ocean-ecs/simulator/simulator.ts';
import { OceanApi } from '../../../shared/kinds/ocean-ecs/api/client.ts';
import { Clock } from '../../../shared/sdk/core.ts';
import { durably, Faults, startHttpVendor } from '../../../shared/sdk/simulator/index.ts';
import { base64, manifest, ROLLING } from './fixtures.ts';
import { emptyScene, inLaunch, sceneWith } from './scene.ts';

describe('the rate limit', () => {
  it('is never exceeded once the headers have said that it is spent', async () => {
    const scene = await sceneWith({ update_policy: ROLLING });
    scene.vendor.quirks.callsPerMinute = 4;
    const began = scene.slipway.clock.now();
    await scene.apply({ image_id: 'ami-02' });
    expect(scene.vendor.calls.filter(({ rejected }) => rejected)).toEqual([]);
    expect(scene.slipway.clock.secondsSince(began)).toBeGreaterThan(60);
  });

  it("is waited out after a 429 for as long as Spot's reset header says", async () => {
    const scene = await sceneWith();
    scene.vendor.quirks.callsPerMinute = 1;
    // A preview stores nothing, so the apply runs into the limit that this has spent.
    await scene.plan();
    await scene.apply({ max_size: 11 });
    expect(scene.vendor.calls.filter(({ rejected }) => rejected)).toHaveLength(1);
  });
});

describe('errors', () => {
  it.each([{ token: 'wrong-token' }, { account: 'act-other' }])(
    'point to the connection for %j',
    async (wrong) => {
      const { slipway, vendor, plan } = await emptyScene();
      await slipway.setConnection('sandbox-ocean-ecs', { ...vendor.connection, ...wrong });
      await expect(plan()).rejects.toThrow(
        /Check the connection's token for account act-.*slipway connection set/,
      );
    },
  );

  it('are found by checking the connection, with no cluster', async () => {
    const { slipway, vendor } = await emptyScene();
    const check = () => slipway.call('POST', 'connections/sandbox-ocean-ecs/check');
    expect(JSON.stringify(await check())).toContain('Spot accepts the token');
    await slipway.setConnection('sandbox-ocean-ecs', { ...vendor.connection, token: 'revoked-token' });
    await expect(check()).rejects.toThrow("Check the connection's token");
  });

  it('say which id an import takes', async () => {
    const { slipway } = await emptyScene();
    await expect(slipway.plan(manifest(), { import: 'orders' })).rejects.toThrow("Give Ocean's id");
  });

  /** The message for an update of the user data that Spot refuses with this text. */
  async function refusalOf(userData: string, message: string): Promise<string> {
    const errorReply = () => ({ status: 400, body: { response: { errors: [{ message }] } } });
    const { endpoint, close } = await startHttpVendor({ faults: new Faults(), routes: {}, errorReply });
    onTestFinished(close);
    const caller: any = { connection: { endpoint }, clock: new Clock(), state: {} };
    return new OceanApi(caller).update('o-1', inLaunch({ userData })).catch((error) => error.message);
  }

  it('do not repeat user data that Spot quotes', async () => {
    const userData = base64('a script with a secret');
    expect(await refusalOf(userData, `bad value ${userData}`)).toMatch(/bad value \[user data\]\.$/);
  });

  it('do not repeat it cut or escaped either', async () => {
    const userData = base64('is it a secret??? yes, and a long one>>> that goes on');
    const quote = userData.slice(0, -10).replaceAll('/', '\\/').replaceAll('+', '\\u002b');
    const message = await refusalOf(userData, `unacceptable ${quote}...`);
    expect(message).toMatch(/unacceptable (\[user data\]|[\\/])+\.\.\.$/);
  });

  it('from deleting a cluster that has just gone are no failure', async () => {
    const scene = await sceneWith();
    const { id } = scene.cluster();
    // The last poll has been made by the time that the intent to send is written.
    scene.slipway.interceptAws = (_service, _action, input, call) => {
      if (JSON.stringify(input).includes('sendBy')) scene.vendor.removeCluster(id);
      return call();
    };
    await scene.run('delete');
    expect(scene.newCalls()).toMatchObject([{ call: 'DELETE', rejected: true }]);
  });
});

it('the simulator carries a roll across a restart', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'ocean-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const { slipway, apply } = await emptyScene();
  const first = await startOceanEcs({ clock: slipway.clock, folder });
  onTestFinished(() => first.close());
  await slipway.setConnection('sandbox-ocean-ecs', first.connection);
  await apply();
  const [{ id }] = first.clusters();
  await durably(() => {
    first.alterCluster(id, inLaunch({ imageId: 'ami-02' }));
    first.startRoll(id);
  });

  slipway.pass(60);
  const second = await startOceanEcs({ clock: slipway.clock, folder });
  onTestFinished(() => second.close());
  expect(second.clusters()).toMatchObject([{ id, rolls: [{ status: 'COMPLETED' }] }]);
  expect(second.clusters()[0].instances[3].imageId).toBe('ami-02');
});
