import { describe, expect, it } from 'vitest';
import { CALLER_OBJECT_ID } from '../../../shared/kinds/castai-aks/simulator/entra.ts';
import { scopeOf } from '../../../shared/kinds/castai-aks/simulator/resource-manager.ts';
import { issuedSecrets, SUBSCRIPTION } from './fixtures.ts';
import { begin, type Scene } from './scene.ts';

const group = (name: string) => `/subscriptions/${SUBSCRIPTION}/resourceGroups/${name}`;
const OWNER = '33333333-3333-4333-8333-333333333333';
const CREDENTIALS_CALL = /^POST .*external-clusters\/[0-9a-f-]+$/;

describe('the Azure identity', () => {
  it('waits for a new role, a new principal and new permissions to spread', async () => {
    const { world, apply, mutations, cluster, resources, passwords } = await begin();
    Object.assign(world.seconds, { replication: 40, permissions: 200 });
    await apply({});

    expect(mutations(/roleAssignments/).filter(({ rejected }) => rejected)).not.toEqual([]);
    expect(mutations(CREDENTIALS_CALL).filter(({ rejected }) => rejected)).not.toEqual([]);
    expect(resources('roleAssignments').map(({ properties }) => properties.principalType)).toEqual([
      'ServicePrincipal',
      'ServicePrincipal',
    ]);
    expect(resources('roleDefinitions')[0].properties.permissions[0].actions).toHaveLength(36);
    expect(cluster().credentials.fields.clientSecret).toBe(passwords()[0].secretText);
  });

  it("does not record credentials that were refused, and reports CAST AI's last refusal", async () => {
    const { world, apply, plan, run } = await begin();
    world.seconds.permissions = 3600;
    expect((await apply({}, 'failed')).error).toMatch(
      /missed its deadline.*Forbidden; credentials: the identity has no access/,
    );
    expect((await plan({})).steps[0].title).toBe('Give CAST AI its credentials');
    world.seconds.permissions = 0;
    await run('retry');
  });

  it('follows changes of owners, scopes and proxy, and repairs what was changed elsewhere', async () => {
    const { world, apply, resources, cluster, plan } = await begin({
      additional_resource_groups: [group('network')],
      https_proxy: 'http://proxy:3128',
    });
    expect(cluster().aks.httpProxyConfig).toEqual({ httpsProxy: 'http://proxy:3128', noProxy: [] });

    const changed = { additional_resource_groups: [group('images')], azuread_owners: [OWNER] };
    await apply(changed);
    const scopes = ['shop', 'shop-nodes', 'images'].map(group);
    expect(resources('roleDefinitions')[0].properties.assignableScopes).toEqual(scopes);
    expect(resources('roleAssignments').map(scopeOf).sort()).toEqual(
      scopes.map((scope) => scope.toLowerCase()).sort(),
    );
    expect(world.applications.all()[0]).toMatchObject({
      owners: [CALLER_OBJECT_ID, OWNER],
      principal: { owners: [CALLER_OBJECT_ID, OWNER] },
    });
    expect(cluster().aks.httpProxyConfig).toEqual({ noProxy: [] });

    cluster().credentials.id = 'set-in-the-console';
    expect((await plan(changed)).steps.map(({ action }) => action)).toContain('send-credentials');
    world.applications.remove(world.applications.all()[0].id);
    await apply({ ...changed, azuread_owners: [] });
    const [{ appId, principal }] = world.applications.all();
    expect(cluster().credentials.fields.clientId).toBe(appId);
    expect(resources('roleAssignments').map(({ properties }) => properties.principalId)).toEqual(
      scopes.map(() => principal!.id),
    );
  });

  it('moves to a workload identity before it removes the application, whatever the group is called', async () => {
    const spec = { resource_group: 'shop.prod(eu)' };
    const { world, apply, run, resources, cluster, mutations } = await begin(spec);
    await apply({ ...spec, authentication_method: 'workload_identity' });

    const { clientId, principalId } = resources('userAssignedIdentities')[0].properties;
    expect(cluster().credentials.fields).toMatchObject({ clientId, federationId: principalId });
    expect(resources('federatedIdentityCredentials')[0].path).toMatch(/\/castai-shop-shop-prod-eu-$/);
    expect(
      mutations()
        .slice(-4)
        .map(({ summary }) => summary.split(' ')[0]),
    ).toEqual(['POST', 'DELETE', 'DELETE', 'DELETE']);
    expect(world.applications.all()).toEqual([]);
    expect((await run('rotate', 'failed', { only: 'client-secret' })).error).toContain(
      'no client secret that Slipway made',
    );

    await run('delete');
    expect(world.resources.all()).toEqual([]);
  });

  it("gives clusters of one name their own roles, and refuses somebody else's managed identity", async () => {
    const { slipway, manifest, resources } = await begin({ authentication_method: 'workload_identity' });
    const twin = (spec: object) => ({
      ...manifest({ node_resource_group: 'other-nodes', overwrite_existing_helm_releases: true, ...spec }),
      name: 'twin',
    });
    await expect(slipway.plan(twin({ authentication_method: 'workload_identity' }))).rejects.toThrow(
      'that Slipway did not make',
    );
    expect(await slipway.apply(twin({ resource_group: 'other' }))).toMatchObject({ status: 'succeeded' });
    expect(new Set(resources('roleDefinitions').map(({ properties }) => properties.roleName)).size).toBe(2);
  });

  it("uses the user's own identity, notices its new secret, and makes nothing in Azure", async () => {
    const { slipway, connect, apply, run, cluster, mutations } = await begin();
    const spec = { identity: { client_id: OWNER, client_secret: '${secret:CASTAI}' } };
    for (const CASTAI of ['first-own-secret', 'second-own-secret']) {
      await connect({ secrets: { CASTAI } });
      await apply(spec);
      expect(cluster().credentials.fields).toMatchObject({ clientId: OWNER, clientSecret: CASTAI });
    }
    await run('delete');
    expect(mutations(/ \/(graph|subscriptions)/)).toEqual([]);
    expect(await slipway.everythingVisible()).not.toContain('-own-secret');
  });
});

describe('rotation', () => {
  it('replaces both credentials, revokes the old secret last, and shows neither anywhere', async () => {
    const scene = await begin({ install_workload_autoscaler: true });
    const { slipway, vendor, run, cluster, passwords, head, release, mutations, helmCalls } = scene;
    const old = issuedSecrets(vendor);
    await run('rotate');

    expect(passwords()).toHaveLength(1);
    expect(old).not.toContain(passwords()[0].secretText);
    expect(cluster().credentials.fields.clientSecret).toBe(passwords()[0].secretText);
    expect(
      mutations(/Password$|clusters\/[0-9a-f-]+$/)
        .slice(-3)
        .map(({ summary }) => summary.split('/').at(-1)),
    ).toEqual(['addPassword', cluster().id, 'removePassword']);
    expect([head('castai-agent').values.apiKey, head('cluster-controller').values.castai.apiKey]).toEqual([
      cluster().tokens[1],
      cluster().tokens[1],
    ]);
    expect(release('castai-workload-autoscaler').rollout.generation, 'it reads the token from a Secret').toBe(
      2,
    );
    expect((await scene.outputs()).cluster_tokens.map(({ state }) => state)).toEqual(['replaced', 'in-use']);
    expect((await scene.plan({ install_workload_autoscaler: true })).type).toBe('none');

    const visible =
      (await slipway.everythingVisible()) +
      JSON.stringify(helmCalls.map(({ args, env, files }) => [args, env, files]));
    for (const secret of [...old, ...issuedSecrets(vendor)]) expect(visible).not.toContain(secret);
    for (const secret of old) expect([...slipway.secrets.values()].join()).not.toContain(secret);
    expect((await run('rotate', 'failed', { only: 'password' })).error).toContain(
      'client-secret or cluster-token',
    );
  });

  it('warns of a secret that will soon expire, and replaces one that has', async () => {
    const { slipway, plan, apply, passwords } = await begin({});
    const [{ keyId }] = passwords();
    slipway.pass(700 * 86_400);
    expect((await plan({})).notes).toEqual([
      expect.stringContaining('expires in 30 days. Run `slipway rotate shop'),
    ]);
    slipway.pass(31 * 86_400);
    await apply({});
    expect(passwords().map((password) => password.keyId === keyId)).toEqual([false]);
  });
});

describe('a crash between making a credential and storing it', () => {
  /** The first write of such a credential never reaches the secret store. */
  function loseFirst({ slipway: { secrets } }: Scene, label: string) {
    const set = secrets.set.bind(secrets);
    secrets.set = (name, value) => {
      if (!value.includes(`sandbox-${label}-`)) return set(name, value);
      secrets.set = set;
      throw new Error('The process died.');
    };
  }

  it('revokes the client secret that nobody holds', async () => {
    const scene = await begin();
    loseFirst(scene, 'client-secret');
    await scene.apply({});
    expect(scene.mutations(/addPassword/)).toHaveLength(2);
    expect(scene.passwords().map(({ secretText }) => secretText)).toEqual([
      scene.cluster().credentials.fields.clientSecret,
    ]);
  });

  it('reports the cluster token that nobody holds, since CAST AI cannot revoke it', async () => {
    const scene = await begin();
    loseFirst(scene, 'cluster-token');
    await scene.apply({});
    expect(scene.cluster().tokens).toHaveLength(2);
    expect((await scene.outputs()).cluster_tokens.map(({ state }) => state)).toEqual(['lost', 'in-use']);
    expect(await scene.slipway.everythingVisible()).not.toContain(scene.cluster().tokens[0]);
  });
});
