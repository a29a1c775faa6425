// Compiled and run against the installed package, with a sandbox service running.
import assert from 'node:assert/strict';
import {
  createClient,
  SlipwayError,
  type Cluster,
  type Manifest,
  type ManifestOf,
  type Specs,
} from 'slipway/client';

const manifest: Manifest<'tanzu-aks'> = {
  kind: 'tanzu-aks',
  name: 'typed',
  connection: 'sandbox-tanzu-aks',
  lifecycle: { upgrade: { soak: '1m' } },
  spec: {
    credential_name: 'azure',
    subscription_id: 'subscription',
    resource_group: 'retail',
    config: { location: 'westeurope', kubernetes_version: '1.29', network_config: { dns_prefix: 'typed' } },
    nodepool: [{ name: 'system', mode: 'SYSTEM', count: 2, vm_size: 'Standard_D4s_v5' }],
  },
};

const slipway = createClient();
const plan = await slipway.plan(manifest);
assert.equal(plan.type, 'create');
assert.equal((await slipway.wait(await slipway.apply(manifest, { plan }))).status, 'succeeded');
const clusters: Cluster[] = await slipway.list('listClusters');
assert.equal(clusters.find(({ name }) => name === 'typed')?.status, 'ready');
await assert.rejects(
  slipway.api.getCluster({ name: 'missing' }),
  (error) => error instanceof SlipwayError && error.code === 'not-found',
);

/** Never run: the compiler has to refuse each marked line, and accept the rest. */
export async function mistakes(any: Manifest): Promise<unknown> {
  // @ts-expect-error: no such field
  await slipway.plan({ ...manifest, spec: { ...manifest.spec, node_pool: [] } });
  // @ts-expect-error: another kind's spec
  await slipway.plan({ ...manifest, kind: 'k0s' });
  // @ts-expect-error: no such policy
  await slipway.plan({ ...manifest, lifecycle: { aproval: true } });
  // @ts-expect-error: the route's body is typed too
  await slipway.api.apply({ name: 'typed', body: { ...manifest, spec: {} } });
  // @ts-expect-error: and a rollout's manifests
  await slipway.api.startRollout({ body: { manifests: [{ ...manifest, spec: {} }] } });
  // @ts-expect-error: the digest is required
  await slipway.api.approve({ name: 'typed' });
  // @ts-expect-error: so is the name
  await slipway.list('listOperations');
  // @ts-expect-error: not a list
  await slipway.list('getCluster', { name: 'typed' });
  // @ts-expect-error: a flag is a boolean
  await slipway.api.stop({ name: 'typed', query: { now: 'true' } });
  await slipway.api.listClusters({ query: { limit: 5 } });
  await slipway.api.startRollout({
    body: { selector: 'env', version: '2', order: 'env=a,b', canary: ['a'] },
  });
  await slipway.apply(manifest, { replace: true, waive: ['smoke'], kindFlags: { skip_hosts: ['a'] } });

  const own = { kind: 'acme', name: 'a', connection: 'c', spec: { nodes: 1 } } as const;
  // @ts-expect-error: this client was not told of the kind
  await slipway.plan(own);
  const extended = createClient<ManifestOf<'acme', { nodes: number }>>();
  await Promise.all([extended.plan(own), extended.plan(manifest)]);
  // @ts-expect-error: nodes is a number
  await extended.plan({ ...own, spec: { nodes: '1' } });
  return any.kind === 'k0s' ? any.spec.hosts[0]?.role : undefined;
}

/** The paths in `Value` that accept anything. A mapping of free-form values does not count. */
type Untyped<Value, At extends string> = unknown extends Value
  ? At
  : Value extends readonly (infer Item)[]
    ? Untyped<Item, At>
    : Value extends object
      ? Record<string, unknown> extends Value
        ? never
        : { [Key in keyof Value & string]-?: Untyped<Value[Key], `${At}.${Key}`> }[keyof Value & string]
      : never;

// A helper that is declared as `z.ZodType<Output>` loses its input's type. The compiler's error lists where.
export const none = (path: Untyped<Specs & Pick<Manifest, 'lifecycle'>, ''>): never => path;
