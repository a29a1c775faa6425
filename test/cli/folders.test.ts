/** Commands on many clusters at once: a folder of manifests, or a selector. */
import { existsSync } from 'node:fs';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { world } from './crate.ts';
import { json, run } from './in-process.ts';
import { useWarehouse } from './warehouse.ts';

vi.mock('../../shared/kinds/index.ts', async () => ({
  KINDS: [(await import('./crate.ts')).crateKind],
}));

const { folder, manifest, create } = useWarehouse();
const namesOf = (items) => items.map(({ name, cluster }) => name ?? cluster);

describe('a folder in which some clusters have something wrong', () => {
  const mixed = ['-f', folder.path('mixed')];
  const frozen = { lifecycle: { read_only: true } };
  beforeAll(async () => {
    await create('frozen', {}, frozen);
    manifest('fine', {}, { labels: { team: 'a' } }, 'mixed/1.yaml');
    manifest('frozen', { nodes: 2 }, frozen, 'mixed/2.yaml');
    manifest('invalid', { ndoes: 2 }, { labels: { team: 'b' } }, 'mixed/3.yaml');
    manifest('unreachable', {}, { connection: 'nowhere' }, 'mixed/4.yaml');
  });

  test('is planned in every format, with the reasons, and saves no partial plan', async () => {
    const text = await run('plan', ...mixed, '--out', folder.path('partial.json'));
    expect(text.code).toBe(2);
    expect(text.stdout).toMatch(
      /fine \(crate\): create[^]*Refused:[^]*invalid \(crate\): could not be planned\n.*3.yaml:\d+:\d+ spec.ndoes[^]*nowhere/,
    );
    expect(text.stdout).toContain('4 clusters: 1 to create, 1 refused, 2 could not be planned.');
    expect(existsSync(folder.path('partial.json'))).toBe(false);

    const error = { type: 'error', steps: [], changes: [], notes: [], errorCode: 'invalid' };
    expect(await json('plan', ...mixed)).toMatchObject([
      { name: 'fine', type: 'create' },
      { name: 'frozen', type: 'update', refusal: expect.any(String) },
      { name: 'invalid', ...error, refusal: expect.stringContaining('spec.ndoes') },
      { name: 'unreachable', ...error, refusal: expect.stringContaining('nowhere') },
    ]);
    expect(await run('plan', ...mixed, '-o', 'markdown')).toMatchObject({
      code: 2,
      stdout: expect.stringMatching(/`frozen`.*\*\*refused\*\*[^]*spec.ndoes[^]*nowhere[^]*`fine`/),
    });
  });

  test('is planned for one team, unless a manifest with a problem may be its own', async () => {
    const team = ['plan', '--selector', 'team=a', ...mixed];
    expect(namesOf(await json(...team))).toEqual(['fine']);
    const doubtful = manifest('doubtful', {}, { lables: { team: 'a' } });
    expect(namesOf(await json(...team, doubtful))).toEqual(['fine', 'doubtful']);
  });

  test('is applied only with --keep-going, which still fails', async () => {
    expect((await run('apply', '--yes', ...mixed)).code).toBe(2);
    for (const [other, code] of [
      ['2', 1],
      ['4', 2],
    ]) {
      const files = ['1', other].map((name) => folder.path(`mixed/${name}.yaml`));
      expect(await run('apply', '--yes', '-f', ...files)).toMatchObject({
        code,
        stderr: expect.stringContaining('--keep-going'),
      });
    }
    expect(world.crates.has('fine')).toBe(false);

    const applied = await run('apply', '--yes', '--keep-going', '-o', 'json', ...mixed);
    expect(applied.code).toBe(1);
    expect(applied.json()).toMatchObject([{ cluster: 'fine', status: 'succeeded' }]);
    expect(applied.stderr).toMatch(
      /error:[^]*spec.ndoes[^]*unreachable could not be planned[^]*frozen is refused/,
    );
    expect(world.crates.get('frozen')!.spec.nodes).toBe(1);
    expect(await run('apply', '--keep-going', ...mixed)).toMatchObject({
      code: 1,
      stdout: 'Nothing was applied.\n',
    });
  });

  test('fails a plan that is refused only on request, and a saved one goes on without it', async () => {
    const files = ['-f', folder.path('mixed/2.yaml'), manifest('saved')];
    const saved = folder.path('saved.json');
    expect((await run('plan', ...files, '--fail-on', 'destructive')).code).toBe(0);
    expect((await run('plan', ...files, '--fail-on', 'refsued')).code).toBe(2);
    expect(
      await run('plan', ...files, '--fail-on', 'destructive,refused', '--detailed-exitcode', '--out', saved),
    ).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('The plan for frozen is refused.'),
    });
    expect((await run('apply', '--yes', '--plan', saved, '--keep-going')).code).toBe(1);
    expect(world.crates.has('saved')).toBe(true);
  });
});

test('a destructive plan fails only on request', async () => {
  await create('emptied');
  const plan = ['plan', '-f', manifest('emptied', { nodes: 0 }), '--fail-on'];
  expect((await run(...plan, 'refused')).code).toBe(0);
  expect(await run(...plan, 'destructive')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('emptied is destructive'),
  });
});

test('--keep-going applies no manifest that is in doubt, and the rest of its file', async () => {
  const item = (name, spec = '{}') => `{ kind: crate, name: ${name}, connection: crates, spec: ${spec} }`;
  const list = [
    item('twin'),
    item('twice', '&s { nodes: 1, nodes: 2 }'),
    item('alias', '*s'),
    item('sound'),
    item('twin'),
  ];
  const file = folder.write('doubts.yaml', `[${list.join(',\n')}]\n---\nname: "open`);
  const applied = await run('apply', '--yes', '--keep-going', '-o', 'json', '-f', file);
  expect([applied.code, namesOf(applied.json())]).toEqual([2, ['sound']]);
});

describe('a selector', () => {
  const shop = ['-R', '-f', folder.path('shop')];
  beforeAll(() => {
    folder.write('shop/base.yaml', 'kind: crate\nconnection: crates\nlabels: { app: shop }\nspec: {}');
    for (const [name, env] of [
      ['eu', 'prod'],
      ['us', 'prod'],
      ['lab', 'dev'],
    ])
      folder.write(
        `shop/${env}/${name}.yaml`,
        `extends: ../base.yaml\nname: ${name}\nlabels: { env: ${env} }`,
      );
  });

  test('picks what is applied, listed and backed up', async () => {
    const prod = ['--selector', 'app=shop,env=prod'];
    expect(namesOf(await json('apply', '--yes', ...shop, ...prod))).toEqual(['eu', 'us']);
    expect(namesOf(await json('apply', '--yes', ...shop))).toEqual(['lab']);
    for (const command of ['get', 'drift'])
      expect(namesOf(await json(command, ...prod))).toEqual(['eu', 'us']);
    expect(await json('backup', ...prod)).toMatchObject(
      ['eu', 'us'].map((cluster) => ({ cluster, type: 'backup', status: 'succeeded' })),
    );
    expect(await json('backup', 'lab', '--list')).toEqual([]);
  });

  test('limits the clusters that are listed as having no manifest, which stay as they are', async () => {
    const args = ['plan', '-f', folder.path('shop/prod'), '--selector', 'app=shop'];
    expect(namesOf(await json(...args))).toEqual(['eu', 'us']);
    const saved = folder.path('prod.json');
    const listed = await run(...args, '--list-missing', '--detailed-exitcode', '--out', saved);
    expect(listed).toMatchObject({
      code: 0,
      stdout: expect.stringMatching(/lab \(crate\): no manifest[^]*2 unchanged, 1 without a manifest/),
    });
    expect(await json('apply', '--yes', '--plan', saved)).toEqual([]);

    // A manifest that is invalid, or that the selector no longer picks, is still there.
    for (const more of [{ labels: { app: 'other' } }, { labels: { app: 'shop' }, spec: 1 }]) {
      const plans = await json(...args, '--list-missing', '-f', manifest('lab', {}, more));
      expect(plans.filter(({ isManifestMissing }) => isManifestMissing)).toEqual([]);
    }
  });

  test('lists a cluster that matches while its manifest no longer does', async () => {
    const args = ['plan', '--selector', 'app=shop,env=dev', '--list-missing', '-f', manifest('lab')];
    expect(await json(...args)).toMatchObject([{ name: 'lab', type: 'none', isManifestUnselected: true }]);
    expect((await run(...args)).stdout).toContain('lab (crate): its manifest no longer matches the selector');
    expect((await run(...args, '-o', 'markdown')).stdout).toMatch(
      /1 cluster: 1 whose manifest no longer matches\.[^]*#### `lab`/,
    );
  });

  test('counts each cluster once, and broken files apart', async () => {
    const args = ['plan', '--selector', 'app=shop', '--list-missing', '-f', folder.path('shop/prod')];
    const summary = async (...files) => (await run(...args, ...files)).stdout.trim().split('\n').at(-1);
    const broken = folder.write('broken/base.yaml', 'spec:\n\tnodes: 1\n---\nname: "lab');
    expect(await summary(broken)).toBe(
      '3 clusters: 2 unchanged, 1 whose manifest may be unread; 1 file could not be read.',
    );
    const items = await json(...args, broken);
    expect(items.slice(2)).toMatchObject([
      { isNameUnknown: true },
      { isNameUnknown: true },
      { name: 'lab', isManifestInDoubt: true },
    ]);
    expect(items.at(-1)).not.toHaveProperty('isManifestMissing');

    const heir = folder.write('broken/lab.yaml', 'extends: base.yaml\nname: lab');
    expect(await summary(broken, heir)).toBe(
      '3 clusters: 2 unchanged, 1 could not be planned; 1 file could not be read.',
    );
    const twin = manifest('lab', {}, { labels: { app: 'shop' } });
    expect(await summary(twin, folder.path('shop/dev'))).toBe(
      '3 clusters: 2 unchanged, 1 could not be planned.',
    );
  });

  test('that is repeated must hold each time, on every command', async () => {
    const both = (first) => ['--selector', first, '--selector', 'env=dev'];
    expect(namesOf(await json('get', ...both('app=shop')))).toEqual(['lab']);
    for (const command of [
      ['get'],
      ['plan', ...shop],
      ['apply', '--yes', ...shop],
      ['drift'],
      ['backup'],
      ['readiness', '--to', '1.34'],
      ['rollout', '--set', 'spec.nodes=2', '--dry-run'],
    ]) {
      const { stdout, stderr } = await run(...command, ...both('app=other'));
      expect(stdout + stderr, command[0]).toContain('app=other,env=dev');
    }
    expect((await run('audit', ...both('app=shop'))).stdout).toMatch(/\blab\b/);
    expect((await run('audit', ...both('app=other'))).stdout).not.toMatch(/\blab\b/);
    for (const second of ['', 'b"'])
      expect((await run('get', '--selector', 'a', '--selector', second)).code).toBe(2);
  });

  test('that matches nothing is an error, except in a listing', async () => {
    const none = ['--selector', 'env=prdo'];
    for (const command of [['plan', ...shop], ['apply', ...shop], ['drift'], ['backup']])
      expect(await run(...command, ...none)).toMatchObject({
        code: 2,
        stderr: expect.stringContaining('matches "env=prdo"'),
      });
    expect(await run('get', ...none)).toMatchObject({ code: 0, stdout: 'No cluster matches "env=prdo".\n' });
  });

  test('is refused when it is empty, or beside a name', async () => {
    for (const command of ['get', 'drift', 'backup']) {
      expect((await run(command, '--selector', '')).code).toBe(2);
      expect((await run(command, 'eu', '--selector', 'env=prod')).code).toBe(2);
    }
    expect((await run('backup')).code).toBe(2);
  });

  test('works with -R in a rollout', async () => {
    expect(await run('rollout', ...shop, '--selector', 'env=dev', '--dry-run')).toMatchObject({ code: 0 });
  });
});

test('only `plan` prints Markdown, and another command refuses before it changes anything', async () => {
  expect((await run('apply', '--yes', '-o', 'markdown', '-f', manifest('unprinted'))).code).toBe(2);
  expect(world.crates.has('unprinted')).toBe(false);
});

test("a connection's name may still follow its file", async () => {
  const file = folder.write('spare.yaml', 'kind: crate\nkey: right-key');
  expect((await run('connection', 'set', '-f', file, 'spare')).code).toBe(0);
});
