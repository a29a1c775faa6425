import { createHash } from 'node:crypto';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { afterAll, beforeAll, describe, expect, it, vi } from 'vitest';
import { admitScoped } from '../../functions/api/access.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { routesOf } from '../../shared/model/kind-routes.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { permissionSchema, scopesIn, toStageVariables } from '../../shared/model/scope.ts';
import { startToy, toy } from '../engine/toy.ts';
import { AWS } from '../kinds/hopsworks/fixtures.ts';
import { Harness, startHarness } from '../support/harness.ts';

const ALL = permissionSchema.options.filter((permission) => permission !== 'state');
const rule = (team, permissions: any = ALL) => ({
  permissions,
  clusters: [`${team}-*`],
  connections: [`${team}-*`],
});

/** Requests as a caller whose grants are these rules. */
function scoped(slipway: Harness, id: string, ...rules) {
  const stageVariables = toStageVariables([{ id, rules }]);
  return async (method, path, body?) => {
    const bytes = Buffer.from(body === undefined ? '' : JSON.stringify(body));
    const request = {
      method,
      target: `/scopes/${id}${path}`,
      headers: {},
      body: bytes,
      caller: id,
      stageVariables,
    };
    const response = await slipway.stack.request(request);
    return { status: response.statusCode, body: JSON.parse(response.body) };
  };
}

function k0s(name, connection, address, more = {}) {
  const hosts = [{ role: 'controller+worker', ssh: { address }, ...more }];
  return {
    kind: 'k0s',
    name,
    connection,
    labels: { env: 'prod' },
    spec: { version: 'v1.34.1+k0s.0', hosts },
  };
}

describe('every route, for a caller with every grant on retail-*', () => {
  const slipway = new Harness();
  const retail = scoped(slipway, 'r', rule('retail'));
  const teams: Record<string, any> = {};

  beforeAll(async () => {
    await slipway.open({ simulate: ['k0s'] });
    for (const [team, address] of [
      ['retail', '192.0.2.1'],
      ['secret', '192.0.2.2'],
    ]) {
      const [name, connection] = [`${team}-one`, `${team}-ssh`];
      const as = scoped(slipway, team[0], rule(team));
      const manifest = k0s(name, connection, address);
      await slipway.setConnection(connection, slipway.simulator('k0s').connection);
      const operation = await slipway.apply(manifest);
      expect([operation.status, (await slipway.run('backup', name)).status]).toEqual([
        'succeeded',
        'succeeded',
      ]);
      const ids = {
        operations: operation.id,
        clusters: (await slipway.call('GET', `clusters/${name}/backups`)).items[0].id,
        rollouts: (await as('POST', '/v1/rollouts', { manifests: [manifest] })).body.id,
        plans: (await as('POST', `/v1/clusters/${name}/plan`, manifest)).body.id,
      };
      await slipway.idle();
      await vi.waitUntil(
        async () => (await slipway.call('GET', `plans/${ids.plans}`)).status === 'ready',
        20_000,
      );
      teams[team] = {
        name,
        connection,
        manifest,
        ids,
        id: slipway
          .simulator('k0s')
          .clusters()
          .find(({ id }) => id !== teams.retail?.id)!.id,
      };
    }
  });
  afterAll(() => slipway.close());

  const SAMPLES = {
    id: 'some-id',
    backup: 'some-backup',
    digest: 'abc',
    message: 'why',
    sha256: 'a'.repeat(64),
    bytes: 1,
    host: '192.0.2.1',
    to: '1.35',
  };

  /** The route's requests about a team's things. A route with a new kind of body fails until it is added here. */
  function requestsAbout(route, { name, connection, manifest, ids }) {
    const collection = route.path.split('/')[2];
    const required = Object.keys(route.query.shape).filter(
      (key) => !route.query.shape[key].safeParse(undefined).success,
    );
    const query = required.map((key) => `${key}=${SAMPLES[key]}`).join('&');
    const path = route.path
      .replace('{name}', collection === 'connections' ? connection : name)
      .replace('{id}', ids[collection]);
    const bodies = new Map<unknown, unknown[]>([
      [undefined, [undefined]],
      [ROUTES.apply.body, [manifest]],
      [ROUTES.setConnection.body, [slipway.simulator('k0s').connection]],
      [ROUTES.addSecret.body, [{ name: 'TOKEN', value: 'a value' }]],
      [
        ROUTES.startRollout.body,
        [{ manifests: [manifest] }, { selector: 'env=prod', set: { 'spec.wait_timeout': '9m' } }],
      ],
    ]).get(route.body);
    return bodies!.map((body) => [route.method, `${path}?${query}`, body] as const);
  }

  const theirItems = async () =>
    (await slipway.items()).filter((item) => item.includes('secret-') && !item.includes('job#'));
  const routes = Object.entries(routesOf(KINDS));
  const open = routes.filter(([, { permission }]) => permission !== 'state');

  it.each(open)("%s neither shows nor changes another team's cluster", async (_name, route) => {
    const before = [await theirItems(), [...slipway.secrets]];
    for (const [method, path, body] of requestsAbout(route, teams.secret)) {
      const response = await retail(method, path, body);
      await slipway.idle();
      const named = `${path} ${JSON.stringify(body)}`;
      if (route.path.includes('{') || named.includes('secret-'))
        expect([403, 404]).toContain(response.status);
      else expect(response.status).toBeLessThan(300);
      const theirs = ['secret-one', 'secret-ssh', '192.0.2.2', ...Object.values<string>(teams.secret.ids)];
      // A refusal may repeat what the caller sent, and nothing more.
      expect(
        theirs.filter((word) => JSON.stringify(response.body).includes(word) && !named.includes(word)),
      ).toEqual([]);
    }
    expect([await theirItems(), [...slipway.secrets]]).toEqual(before);
  });

  it.each(open.filter(([, { body }]) => body === ROUTES.apply.body || body === ROUTES.startRollout.body))(
    "%s does not use another team's connection",
    async (_name, route) => {
      const calls = slipway.simulator('k0s').calls.length;
      for (const name of ['retail-one', 'retail-new']) {
        const manifest = k0s(name, 'secret-ssh', '192.0.2.2');
        const [[method, path, body]] = requestsAbout(route, { ...teams.retail, name, manifest });
        expect((await retail(method, path, body)).status).toBe(403);
      }
      expect(slipway.simulator('k0s').calls).toHaveLength(calls);
    },
  );

  it.each(routes.filter(([name]) => name !== 'listScopes'))(
    '%s needs its own grant',
    async (_name, route) => {
      const others = scoped(
        slipway,
        'r',
        rule(
          'retail',
          ALL.filter((each) => each !== route.permission),
        ),
        rule('other'),
      );
      const lacking =
        /\/(clusters|connections|operations|rollouts)\/\{/.test(route.path) || route.permission === 'state'
          ? others
          : scoped(slipway, 'r', rule('retail', ['credentials']));
      const [[method, path, body]] =
        route.permission === 'state'
          ? [[route.method, route.path.replace(/\{\w+\}/g, 'retail-one'), {}]]
          : requestsAbout(route, teams.retail);
      expect([403, 404]).toContain((await lacking(method, path, body)).status);
    },
  );

  // Last, as these change the cluster. Without them, the refusals above could be of malformed requests.
  it.each(open)("%s serves the team's own", async (name, route) => {
    for (const [method, path, body] of requestsAbout(route, teams.retail)) {
      const [{ id }] = slipway
        .simulator('k0s')
        .clusters()
        .filter((each) => each.id !== teams.secret.id);
      const response = await retail(method, path, body);
      await slipway.idle();
      expect([400, 403, 404, 500], response.body.detail).not.toContain(response.status);
      if (name === 'delete') await slipway.apply(teams.retail.manifest);
      if (name === 'forget') await slipway.import(teams.retail.manifest, id);
    }
  });
});

it('closes a route that has no check to scoped callers', async () => {
  const route = { ...ROUTES.listClusters, path: '/v1/audit' };
  const admitting = admitScoped(
    {} as never,
    { id: 'r', rules: [rule('retail')] },
    ['audit', route],
    {} as never,
  );
  await expect(admitting).rejects.toMatchObject({ code: 'forbidden' });
});

describe('a scope', () => {
  async function startTeams(...names: string[]) {
    const slipway = await startHarness();
    const manifest = (name, connection = `${name.split('-')[0]}-hw`) => ({
      ...toy(),
      kind: 'hopsworks',
      name,
      connection,
      labels: { env: 'prod' },
      spec: AWS,
    });
    for (const team of ['retail', 'other'])
      await slipway.setConnection(`${team}-hw`, slipway.simulator('hopsworks').connection);
    for (const name of names) expect((await slipway.apply(manifest(name))).status).toBe('succeeded');
    return { slipway, manifest, retail: scoped(slipway, 'r', rule('retail')) };
  }

  it("pages through its own clusters, with no cursor that names another's", async () => {
    const { slipway } = await startTeams('other-a', 'other-b', 'retail-a', 'other-c', 'retail-b');
    const some = scoped(slipway, 'r', { ...rule('retail'), clusters: ['*-a', 'retail-b'] });
    const pages: unknown[] = [];
    for (let cursor = ''; ;) {
      const { items, next } = (await some('GET', `/v1/clusters?limit=1${cursor}`)).body;
      pages.push([items.map(({ name }) => name), next]);
      if (!next) break;
      cursor = `&cursor=${next}`;
    }
    expect(pages).toEqual([
      [['other-a'], 'other-a'],
      [['retail-a'], 'retail-a'],
      [['retail-b'], undefined],
    ]);
  });

  it("adds up a caller's grants, without pairing one's clusters with another's connections", async () => {
    const { slipway, manifest } = await startTeams('other-a', 'retail-a');
    const both = scoped(slipway, 'r', rule('retail'), rule('other'));
    expect((await both('GET', '/v1/clusters')).body.items).toHaveLength(2);
    expect((await both('PUT', '/v1/clusters/retail-b', manifest('retail-b', 'other-hw'))).status).toBe(403);
    const reader = scoped(slipway, 'r', rule('retail'), rule('other', ['read']));
    expect((await reader('GET', '/v1/clusters/other-a')).status).toBe(200);
    expect((await reader('POST', '/v1/clusters/other-a/stop')).status).toBe(403);
  });

  it("does not act through another's connection that its own cluster has, or was to have", async () => {
    const { slipway, manifest, retail } = await startTeams('retail-a');
    await slipway.apply(manifest('retail-b', 'other-hw'));
    expect((await retail('GET', '/v1/clusters/retail-b')).status).toBe(200);
    expect((await retail('POST', '/v1/clusters/retail-b/stop')).status).toBe(403);
    expect((await retail('PUT', '/v1/clusters/retail-b', manifest('retail-b'))).status).toBe(403);
    expect((await retail('POST', '/v1/rollouts', { selector: 'env=prod', version: '3.8.0' })).status).toBe(
      403,
    );

    const moved = { ...manifest('retail-a', 'other-hw'), spec: { ...AWS, ssh_key: 'another' } };
    expect((await slipway.apply(moved)).status).toBe('failed');
    expect((await retail('POST', '/v1/clusters/retail-a/retry')).status).toBe(403);
  });

  it("does not change its connection while another team's cluster uses it", async () => {
    const { slipway, manifest, retail } = await startTeams();
    await slipway.apply(manifest('other-a', 'retail-hw'));
    const { status, body } = await retail('DELETE', '/v1/connections/retail-hw');
    expect([status, body.detail.includes('other-a')]).toEqual([403, false]);
  });

  it('is not told the name under which another team manages a cluster', async () => {
    const { slipway, manifest, retail } = await startTeams('other-a');
    const [{ id }] = slipway.simulator('hopsworks').clusters();
    const { body } = await retail('POST', `/v1/clusters/retail-a/import?id=${id}`, manifest('retail-a'));
    expect((await slipway.finished(body)).error).toMatch(
      /already manages "[\w-]+", through another connection/,
    );
  });

  it("holds a rollout's later waves to it, and hides a rollout that has another's cluster", async () => {
    const { slipway, manifest, retail } = await startTeams('retail-a', 'retail-b', 'other-a');
    slipway.once(
      (event: any) => event.stage === 'soak',
      async () => {
        const { id } = await slipway.submit(manifest('retail-b', 'other-hw'));
        await expect
          .poll(async () => (await slipway.call('GET', `operations/${id}`)).status)
          .toBe('succeeded');
      },
    );
    const { id } = (await retail('POST', '/v1/rollouts', { selector: 'env=prod', version: '3.8.0' })).body;
    await slipway.idle();
    expect((await retail('GET', `/v1/rollouts/${id}`)).body).toMatchObject({
      status: 'halted',
      waves: [
        [{ cluster: 'retail-a', status: 'succeeded' }],
        [{ status: 'failed', message: expect.stringContaining('Your grants') }],
      ],
    });
    await slipway.call('POST', 'rollouts', { selector: 'env=prod', version: '3.8.0' });
    await slipway.idle();
    expect((await retail('GET', '/v1/rollouts?limit=1')).body).toEqual({
      items: [expect.objectContaining({ id })],
    });
  });

  it('names an upload only once it has uploaded it, or someone has planned it for that cluster', async () => {
    const slipway = await startHarness({ simulate: ['k0s'] });
    await slipway.setConnection('retail-ssh', slipway.simulator('k0s').connection);
    const sha256 = slipway.files.upload("another team's key");
    const manifest = (hash, name = 'retail-a') =>
      k0s(name, 'retail-ssh', '192.0.2.1', { files: [{ src: 'key', sha256: hash, dst: '/etc/key' }] });
    const [planner, applier] = [
      scoped(slipway, 'p', rule('retail', ['plan'])),
      scoped(slipway, 'a', rule('retail')),
    ];
    const refusalOf = async (hash, name = 'retail-a') =>
      (await applier('PUT', `/v1/clusters/${name}`, manifest(hash, name))).body.detail.replace(hash, '');
    expect((await planner('POST', '/v1/clusters/retail-a/plan', manifest(sha256))).status).toBe(400);
    expect(await refusalOf(sha256)).toContain('you have not uploaded');
    expect(await refusalOf(createHash('sha256').digest('hex'))).toBe(await refusalOf(sha256));

    const { transfer } = (await planner('POST', `/v1/uploads?sha256=${sha256}&bytes=18`)).body;
    await slipway.files.write(
      transfer.url.replace('/files/', ''),
      Readable.from([Buffer.from("another team's key")]),
    );
    await slipway.files.remove(`uploads/${sha256}`);
    expect((await planner('POST', '/v1/clusters/retail-a/plan', manifest(sha256))).status).toBe(202);
    expect(await refusalOf(sha256, 'retail-b')).toContain('you have not uploaded');
    const { body } = await applier('PUT', '/v1/clusters/retail-a', manifest(sha256));
    expect((await slipway.finished(body)).status).toBe('succeeded');
  });

  it('previews the rollout that it could start, though it may plan more', async () => {
    const { slipway } = await startTeams('retail-a', 'other-a');
    const caller = scoped(slipway, 'r', rule('other', ['plan']), rule('retail'));
    const request = { selector: 'env=prod', version: '3.8.0' };
    const { digest, total } = (await caller('POST', '/v1/rollouts/preview', request)).body;
    expect([total, (await caller('POST', `/v1/rollouts?digest=${digest}`, request)).status]).toEqual([
      1, 202,
    ]);
    await slipway.idle();
  });

  it('allows nothing when the stage does not have it', async () => {
    const { slipway } = await startToy();
    expect((await slipway.request('GET', '/scopes/gone/v1/clusters')).status).toBe(403);
  });

  it('survives the stage variables, whatever its size and whatever an earlier deployment left there', () => {
    const names = fc.array(fc.stringMatching(/^[\w.*-]{1,63}$/), { maxLength: 30 });
    const rules = fc.array(
      fc.record({ permissions: fc.subarray(ALL, { minLength: 1 }), clusters: names, connections: names }),
    );
    fc.assert(
      fc.property(rules, rules, (given, earlier) => {
        const variables = toStageVariables([{ id: 'a1', rules: given }]);
        for (const value of Object.values(variables))
          expect(value).toMatch(/^[A-Za-z0-9\-._~:/?#&=,]{1,512}$/);
        const left = toStageVariables([
          { id: 'a1', rules: earlier },
          { id: 'b2', rules: earlier },
        ]);
        expect(scopesIn({ ...left, ...variables })).toEqual([{ id: 'a1', rules: given }]);
      }),
      { seed: 13 },
    );
  });
});
