import { generate } from 'selfsigned';
import { describe, expect, onTestFinished, test } from 'vitest';
import { Faults } from '../../../shared/model/faults.ts';
import { startHttpVendor } from '../../../shared/sdk/simulator/http-vendor.ts';
import { startTanzu } from '../../../shared/kinds/tanzu-aks/simulator/simulator.ts';
import { NAME, onVersion } from './fixtures.ts';
import { emptyScene, ended, sceneWith } from './scene.ts';

const CONNECTION = 'sandbox-tanzu-aks';
const logins = (vendor) => vendor.calls.filter(({ summary }) => /^POST .*(authorize|token)$/.test(summary));

describe.each([
  ['the cloud console', 'connection', 1800],
  ['a self-managed installation', 'selfManagedConnection', 120],
])('through %s', (_name, connection, lifetime) => {
  async function scene() {
    const begun = await emptyScene();
    await begun.slipway.setConnection(CONNECTION, begun.vendor[connection]);
    return begun;
  }

  test('a token is reused while it lasts, and renewed before it expires during a long wait', async () => {
    const { slipway, vendor, apply } = await scene();
    await apply();
    expect(logins(vendor)).toHaveLength(1);

    const from = vendor.calls.length;
    vendor.settings.upgradeSeconds = lifetime + 60;
    await apply(onVersion('1.30'));
    expect(logins(vendor).length).toBeGreaterThan(1);
    expect(vendor.calls.slice(from).filter(({ rejected }) => rejected)).toEqual([]);
    expect(await slipway.everythingVisible()).not.toMatch(/sandbox-issued-|sandbox-api-token|pässword/);
  });

  test('a token that is revoked in mid-create is replaced, and the cluster is not orphaned', async () => {
    const { slipway, vendor, apply, afterNextChange, held } = await scene();
    afterNextChange(() => vendor.revokeTokens());
    await apply();
    expect(logins(vendor)).toHaveLength(2);
    expect((await slipway.get(NAME)).outputs).toMatchObject({ uid: held().id });
  });

  test('wrong credentials are named, not shown, and not followed by a call to the API', async () => {
    const { slipway, vendor, plan } = await scene();
    const field = connection === 'connection' ? 'api_token' : 'password';
    await slipway.setConnection(CONNECTION, { ...vendor[connection], [field]: 'a-wrong-credential' });
    await expect(plan()).rejects.toThrow(
      new RegExp(`Could not log in at .*Check the connection's .*${field}`),
    );
    expect(vendor.calls.filter(({ summary }) => summary.includes('v1alpha1'))).toEqual([]);
    expect(await slipway.everythingVisible()).not.toContain('a-wrong-credential');
  });
});

test('a login service that fails during an upgrade is tried again, and causes no rollback', async () => {
  const { vendor, apply, afterNextChange } = await sceneWith();
  afterNextChange(() => vendor.faults.arm({ type: 'unauthorized', times: 8 }));
  await apply(onVersion('1.30'));
  expect(vendor.faults.armed).toEqual([]);
});

test('a create that loses its credentials for good is resumed once they are replaced', async () => {
  const { slipway, vendor, attempt, afterNextChange, sent } = await emptyScene();
  afterNextChange(async () =>
    slipway.setConnection(CONNECTION, { ...vendor.connection, api_token: 'expired' }),
  );
  expect(await attempt()).toMatchObject(ended('failed', /Could not log in/));
  await slipway.setConnection(CONNECTION, vendor.connection);
  expect((await slipway.run('retry', NAME)).status).toBe('succeeded');
  expect(sent()).toEqual(['POST cluster', 'POST system', 'POST apps']);
});

test('a refusal that quotes the token is reported without it, after one renewal', async () => {
  const { vendor, plan } = await emptyScene();
  vendor.settings.cloudTokenSeconds = 0;
  await expect(plan()).rejects.toThrow(/HTTP 401\).* not a valid token: Bearer \[redacted\]/);
  expect(logins(vendor)).toHaveLength(2);
});

test('the project is sent, and a wrong one is not taken for a missing cluster', async () => {
  const { slipway, vendor, plan } = await sceneWith();
  await slipway.setConnection(CONNECTION, { ...vendor.connection, project_id: 'another' });
  await expect(plan()).rejects.toThrow(/HTTP 403.*project_id/);
});

describe('a server that is not what the connection says', () => {
  async function serverResponding(reply) {
    const server = await startHttpVendor({
      faults: new Faults(),
      routes: {},
      admit() {},
      errorReply: () => reply,
    });
    onTestFinished(server.close);
    return server.endpoint;
  }

  test.each([
    [{ status: 404, body: '<h1>Not Found</h1>' }, /did not respond to .* as Tanzu Mission Control does/],
    [{ status: 404, body: { message: 'Not Found' } }, /did not respond to .* as Tanzu Mission Control does/],
    [{ status: 200, body: '' }, /did not respond to .* as Tanzu Mission Control does/],
    [{ status: 404, body: { code: 5, message: 'Not Found' } }, /has no API for AKS clusters/],
  ])('a response of %j plans no create', async (reply, message) => {
    const { slipway, vendor, plan } = await emptyScene();
    await slipway.setConnection(CONNECTION, {
      ...vendor.connection,
      endpoint: await serverResponding(reply),
    });
    await expect(plan()).rejects.toThrow(message);
  });

  test.each([
    ['http://127.0.0.1/callback?code=c&state=other', /belongs to another login/],
    ['/sign-in', /did not redirect to the callback/],
  ])('redirecting a login to %s is not followed', async (location, message) => {
    const { slipway, vendor, plan } = await emptyScene();
    const auth_endpoint = await serverResponding({ status: 302, headers: { location }, body: '' });
    await slipway.setConnection(CONNECTION, { ...vendor.selfManagedConnection, auth_endpoint });
    await expect(plan()).rejects.toThrow(message);
  });
});

describe('over HTTPS', () => {
  function certificate(name: string, extension, ca?) {
    const options = { keyType: 'ec', algorithm: 'sha256', extensions: [extension] } as const;
    return generate([{ name: 'commonName', value: name }], {
      ...options,
      ca: ca && { key: ca.private, cert: ca.cert },
    });
  }

  async function secured(serverOptions = {}) {
    const scene = await emptyScene();
    const ca = await certificate('Private CA', { name: 'basicConstraints', cA: true });
    const server = await certificate(
      'tmc',
      { name: 'subjectAltName', altNames: [{ type: 7, ip: '127.0.0.1' }] },
      ca,
    );
    const tls = { key: server.private, cert: server.cert, ca: ca.cert, ...serverOptions };
    const vendor = await startTanzu({ clock: scene.slipway.clock, tls });
    onTestFinished(() => vendor.close());
    const connect = (fields) =>
      scene.slipway.setConnection(CONNECTION, { ...vendor.selfManagedConnection, ...fields });
    return { ...scene, vendor, ca, connect };
  }

  test("a private authority is trusted only when it is the connection's ca", async () => {
    const { vendor, ca, connect, plan, apply } = await secured();
    const stranger = await certificate('Another CA', { name: 'basicConstraints', cA: true });
    for (const fields of [{}, { ca: stranger.cert }]) {
      await connect(fields);
      await expect(plan()).rejects.toThrow(/is not trusted .* endpoint and ca/);
    }
    expect(vendor.calls).toEqual([]);

    await connect({ ca: ca.cert });
    await apply();
    expect(vendor.clusters()).toHaveLength(1);
  });

  test('a client certificate is presented', async () => {
    const { ca, connect, plan } = await secured({ requestCert: true, rejectUnauthorized: true });
    await connect({ ca: ca.cert });
    await expect(plan()).rejects.toThrow(/A client certificate is required/);

    const client = await certificate('slipway', { name: 'extKeyUsage', clientAuth: true }, ca);
    await connect({ ca: ca.cert, client_certificate: client.cert, client_key: client.private });
    expect((await plan()).type).toBe('create');
  });
});
