import { afterAll, beforeAll, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { scratchFolder } from '../cli/files.ts';
import { serve, slipway } from '../cli/process.ts';
import { castaiSpec, castaiState, CLIENT_SECRET } from './fixtures/castai-aks.ts';
import { hopsworksSpec, hopsworksState, LICENSE_KEY } from './fixtures/hopsworks.ts';
import { k0sSpec, k0sState } from './fixtures/k0s.ts';
import { oceanSpec, oceanState, REGISTRY_AUTH } from './fixtures/ocean-ecs.ts';
import { stateOf } from './fixtures/state.ts';
import { tanzuSpec, tanzuState } from './fixtures/tanzu-aks.ts';

const folder = scratchFolder();
const home = folder.path('home');
const run = (...args: string[]) => slipway(home, args);

async function json(...args: string[]) {
  const result = await run(...args, '--yes', '-o', 'json');
  expect(result.code, result.stderr).toBe(0);
  return result.json();
}

const CLUSTERS = [
  {
    kind: 'hopsworks',
    name: 'features',
    spec: hopsworksSpec,
    upgrade: ['3.7.0', '3.8.0'],
    state: ({ cluster_id }) => [hopsworksState(cluster_id)],
    exported: /to = hopsworksai_cluster.features\n {2}id = "[\w-]+"/,
  },
  {
    kind: 'ocean-ecs',
    name: 'orders-capacity',
    spec: oceanSpec,
    upgrade: [oceanSpec.image_id, 'ami-0b22222222222222b'],
    state: ({ id }) => [oceanState(id)],
    exported: /to = spotinst_ocean_ecs.orders-capacity\n {2}id = "o-\w+"/,
  },
  {
    kind: 'tanzu-aks',
    name: 'storefront',
    spec: tanzuSpec,
    upgrade: ['"1.29"', '"1.30"'],
    state: ({ uid }) => [tanzuState(uid)],
    exported: /to = tanzu-mission-control_akscluster.storefront\n/,
  },
  {
    kind: 'k0s',
    name: 'edge',
    spec: k0sSpec,
    upgrade: [k0sSpec.version, 'v1.34.2+k0s.0'],
    state: () => [k0sState()],
    exported: /^apiVersion: k0sctl[^]*version: v1.34.2\+k0s.0/,
  },
  {
    kind: 'castai-aks',
    name: 'shop',
    spec: castaiSpec,
    upgrade: ['agent_version: 0.120.0', 'agent_version: 0.121.0'],
    state: ({ cluster_id, releases }) =>
      castaiState(
        cluster_id,
        Object.fromEntries(Object.entries<any>(releases).map(([name, { version }]) => [name, version])),
      ),
    exported: /to = castai_node_template.shop_spot\n {2}id = "[\w-]+\/spot"[^]*"castai-agent\/castai-agent"/,
  },
];
const connections = CLUSTERS.flatMap(({ kind }) => ['--connection', `${kind}=sandbox-${kind}`]);

async function changesAtVendors() {
  const sandboxes = await Promise.all(CLUSTERS.map(({ kind }) => json('sandbox', 'show', kind)));
  return sandboxes.map(({ calls }) => calls.filter(({ mutating }) => mutating).at(-1));
}

let service: Awaited<ReturnType<typeof serve>>;
let state: string;
let outputs: Record<string, any>;

// The sandbox is left holding five clusters that Slipway knows nothing of.
beforeAll(async () => {
  service = await serve(home, 50);
  const manifests = CLUSTERS.map(({ kind, name, spec }) => ({
    kind,
    name,
    connection: `sandbox-${kind}`,
    spec,
  }));
  await json('apply', '-f', folder.write('seed.json', JSON.stringify(manifests)));
  outputs = Object.fromEntries((await json('get')).map((cluster) => [cluster.name, cluster.outputs]));
  await Promise.all(CLUSTERS.map(({ name }) => json('forget', name)));
  state = folder.write(
    'terraform.tfstate',
    stateOf(...CLUSTERS.flatMap((each) => each.state(outputs[each.name]))),
  );
});
afterAll(() => service.stop());

test('what cannot be imported as a whole is not imported in part', async () => {
  const partial = await run('import', '--from', state, '--connection', 'sandbox-hopsworks', '--yes');
  expect(partial).toMatchObject({ code: 2, stdout: '', stderr: expect.stringContaining('edge (k0s)') });

  const unasked = await run('import', '--from', state, ...connections);
  expect(unasked).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Pass --yes to store 3 secrets'),
  });

  const plans = await json('import', '--from', state, ...connections, '--dry-run');
  expect(plans).toMatchObject(['storefront', 'edge'].map((name) => ({ name, type: 'import', changes: [] })));

  const moved = stateOf({ ...tanzuState('c:gone') }, k0sState());
  const stale = await run('import', '--from', folder.write('stale.tfstate', moved), ...connections, '--yes');
  expect(stale).toMatchObject({
    code: 1,
    stdout: '',
    stderr: expect.stringContaining('nothing was imported'),
  });

  expect(await json('get')).toEqual([]);
  expect((await json('connection', 'list')).flatMap(({ added }) => added)).toEqual([]);
});

// From here on, each test takes up where the one before it left off.
let imported: Awaited<ReturnType<typeof run>>;
let converted: typeof imported;

test('a cluster of each kind is imported from state, and nothing changes at its vendor', async () => {
  const before = await changesAtVendors();
  imported = await run('import', '--from', state, ...connections, '--yes');
  expect(imported.code, imported.stderr).toBe(0);
  expect(imported.stderr).not.toContain('differs');
  expect(
    imported.stdout.match(/(?<=^removed {\n {2}from = ).*(?=\n\n {2}lifecycle {\n {4}destroy = false)/gm),
  ).toEqual([
    'hopsworksai_cluster.main',
    'spotinst_ocean_ecs.main',
    'tanzu-mission-control_akscluster.main',
    'k0s_cluster.main',
    'module.castai',
  ]);
  expect(await changesAtVendors()).toEqual(before);
});

test('the next plan is empty, and importing again only repeats the blocks', async () => {
  converted = await run('convert', state, ...connections);
  const plans = await json('plan', '-f', folder.write('clusters.yaml', converted.stdout));
  expect(plans).toMatchObject(CLUSTERS.map(({ name }) => ({ name, type: 'none', steps: [] })));

  const again = await run('import', '--from', state, ...connections);
  expect(again).toMatchObject({ code: 0, stdout: imported.stdout });
});

test('each is then upgraded, and no secret has been shown', async () => {
  const edited = CLUSTERS.reduce((text, { upgrade: [from, to] }) => text.replace(from, to), converted.stdout);
  expect(await json('apply', '-f', folder.write('clusters.yaml', edited))).toMatchObject(
    CLUSTERS.map(({ name }) => ({ cluster: name, type: 'upgrade', status: 'succeeded' })),
  );

  const shown = [
    imported.stderr,
    converted.stdout,
    converted.stderr,
    (await run('get', '-o', 'json')).stdout,
  ];
  for (const secret of [LICENSE_KEY, JSON.parse(REGISTRY_AUTH)['registry.example'].auth, CLIENT_SECRET])
    expect(shown.join()).not.toContain(secret);
});

test.each(CLUSTERS)('$kind has a way back out', async ({ name, exported }) => {
  expect((await run('export', name)).stdout).toMatch(exported);
});

test('a k0sctl file with no version is imported at the one that runs', async () => {
  const cluster = parse((await run('export', 'edge')).stdout);
  delete cluster.spec.k0s.version;
  await json('forget', 'edge');
  const from = ['--from', folder.write('k0sctl.yaml', stringify(cluster)), '--connection', 'sandbox-k0s'];

  const result = await run('import', ...from, '--yes');
  expect(result).toMatchObject({ code: 0, stderr: expect.stringContaining('First add the version') });
  expect(await json('get', 'edge')).toMatchObject({ spec: { version: 'v1.34.2+k0s.0' } });
  expect(await run('import', ...from)).toMatchObject({ code: 0 });
});

test('convert needs no service, reads a pipe, and exits with 2 when a manifest is incomplete', async () => {
  const input = 'resource "spotinst_ocean_ecs" "main" {\n  image_id = data.aws_ami.ecs.id\n}\n';
  const result = await slipway(folder.path('no-service'), ['convert', '-', '-o', 'json'], { input });
  expect(result.code).toBe(2);
  expect(result.json()).toMatchObject([{ kind: 'ocean-ecs', name: 'main' }]);
  expect(result.stderr).toMatch(
    /token: ""[^]*\n {2}terraform state pull \| slipway convert -\n[^]*<stdin>:2 \S+ image_id: depends on data/,
  );
});
