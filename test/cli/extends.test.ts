import { symlinkSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { parseAllDocuments } from 'yaml';
import * as z from 'zod';
import { scratchFolder } from './files.ts';
import { json, run } from './in-process.ts';

vi.mock('../../shared/kinds/index.ts', async () => ({
  KINDS: [(await import('./crate.ts')).crateKind],
}));

const folder = scratchFolder();
const BASE = 'kind: crate\nconnection: c\n';
let repositories = 0;

/** Writes the files into a new folder. `slipway` runs a command on paths in it, and leaves it out of the output. */
function repository(files: Record<string, string>) {
  const root = `repository-${(repositories += 1)}/`;
  for (const [name, text] of Object.entries(files)) folder.write(root + name, text);
  const path = (name: string) => folder.path(root + name);
  async function slipway(command: string, ...paths: string[]) {
    const result = await run(...command.split(' '), '-f', ...paths.map(path));
    const stderr = result.stderr.replaceAll(path(''), '');
    const problems = stderr.split('\n').filter((line) => /^\S+:\d+:\d+ /.test(line));
    return { ...result, stderr, problems, names: () => result.json().map(({ name }) => name) };
  }
  return { path, slipway };
}

describe('merging', () => {
  const { slipway } = repository({
    'base/all.yaml': `${BASE}labels: { team: a, tier: web }\nspec: { version: 1.30, nodes: 3, note: hello }
lifecycle: { deletion_protection: true, upgrade: { soak: 15m, via: ['1', '2'] } }`,
    'base/prod.yaml': `extends: all.yaml\nlabels: { env: prod }\nspec: { nodes: 5 }`,
    'prod/a.yaml': `extends: ../base/prod.yaml\nname: a\nlabels: { tier: null, never: ~ }\nspec: { nodes: null, note: ~ }
lifecycle: { upgrade: { via: ['3'] } }`,
  });

  test('mappings merge along a chain, lists are replaced, null removes, and a spelling is kept', async () => {
    expect((await slipway('render -o json', 'prod')).json()).toEqual([
      {
        kind: 'crate',
        connection: 'c',
        name: 'a',
        labels: { team: 'a', env: 'prod' },
        spec: { version: '1.30' },
        lifecycle: { deletion_protection: true, upgrade: { soak: '15m', via: ['3'] } },
      },
    ]);
  });

  test('what is removed gets its default', async () => {
    expect((await slipway('validate -o json', 'prod')).json()[0].spec.nodes).toBe(1);
  });

  test('one manifest does not change the base of the next', async () => {
    const { slipway } = repository({
      'base.yaml': `${BASE}labels: { team: a }\nspec: {}`,
      'two.yaml':
        '- { extends: base.yaml, name: a, labels: { team: null } }\n- { extends: base.yaml, name: b }',
    });
    expect((await slipway('render -o json', '')).json().map(({ labels }) => labels)).toEqual([
      {},
      { team: 'a' },
    ]);
  });

  test('what `render` prints reads back the same, whatever its text', async () => {
    const note = 'a\r\u001b[1m\u202E\u0085 "b"\n---\n';
    const { slipway } = repository({
      'base.json': JSON.stringify({ kind: 'crate', connection: 'c', labels: { on: 'yes' }, spec: { note } }),
      'a.yaml': 'extends: base.json\nname: a',
      'b.yaml': 'extends: base.json\nname: b\nspec: { version: 1.30, note: "two\\nlines\\n\\n" }',
    });
    const { stdout } = await slipway('render', '');
    expect(stdout).toMatch(/^[\n -~]+$/);
    expect(parseAllDocuments(stdout)[0].toJS().spec.note).toBe(note);
    expect(await json('validate', '-f', folder.write('rendered.yaml', stdout))).toEqual(
      (await slipway('validate -o json', '')).json(),
    );
  });
});

describe('a problem', () => {
  test('is placed in the file that holds the value, and listed once', async () => {
    const { slipway } = repository({
      'base.yaml': `${BASE}spec:\n  nodes: many\n  sources: [x]`,
      'a.yaml': 'extends: base.yaml\nname: a\nspec: { sources: [] }',
      'b.yaml': 'extends: base.yaml\nname: b\nspec: { sources: [[]], ndoes: null }',
      'c.yaml': 'extends: base.yaml\nname: c\nconnection: null\nspec: { nodes: 1, sources: [] }',
    });
    expect((await slipway('validate', '')).problems).toEqual([
      expect.stringMatching(
        /^base.yaml:4:3 spec.nodes: must be a number.* \(inherited by a.yaml and 1 more\)$/,
      ),
      'b.yaml:3:19 spec.sources[0]: must be text, not a list',
      'b.yaml:3:24 spec.ndoes: unknown key; did you mean "nodes"?',
      'c.yaml:3:1 connection: is required (text)',
    ]);
  });

  test.each([
    ['lifecycle:\n  deletion_protection: # false', 'lifecycle.deletion_protection'],
    ['lifecycle:\n  approval:', 'lifecycle.approval'],
    ['lifecycle: { upgrade: { via } }', 'lifecycle.upgrade.via'],
    ['labels:\n  team:', 'labels.team'],
    ['spec: { nodes: }', 'spec.nodes'],
  ])('is a key with nothing after it over an inherited value: %j', async (text, path) => {
    const { slipway } = repository({
      'all.yaml': `${BASE}labels: { team: a }\nspec: { nodes: 0 }
lifecycle: { deletion_protection: true, approval: true, upgrade: { via: ['1'] } }`,
      'base.yaml': 'extends: all.yaml',
      'a.yaml': `extends: base.yaml\nname: a\n${text}`,
    });
    expect(await slipway('validate', 'a.yaml')).toMatchObject({
      code: 2,
      problems: [expect.stringContaining(`${path}: is empty`)],
    });
  });

  test('is not a key with nothing after it that removes nothing', async () => {
    const { slipway } = repository({
      'base.yaml': `${BASE}spec: { note: }`,
      'a.yaml': 'extends: base.yaml\nname: a\nspec: { note: , nodes: }',
    });
    expect((await slipway('validate', 'a.yaml')).code).toBe(0);
  });

  const chain = Object.fromEntries(
    Array.from({ length: 40 }, (_, n) => [`b${n || ''}.yaml`, `extends: b${n + 1}.yaml`]),
  );
  test.each([
    ['a missing base', {}, 'a.yaml:2:1 extends: b.yaml does not exist.'],
    [
      'a missing base of a base',
      { 'b.yaml': '\nextends: x/c.yaml' },
      'b.yaml:2:1 extends: x/c.yaml does not exist.',
    ],
    [
      'a cycle',
      { 'b.yaml': 'extends: c.yaml', 'c.yaml': 'extends: ./b.yaml' },
      'cycle: b.yaml → c.yaml → b.yaml',
    ],
    ['a cycle through the manifest', { 'b.yaml': 'extends: a.yaml' }, 'cycle: a.yaml → b.yaml → a.yaml'],
    ['a folder', { 'b.yaml/x': '' }, 'b.yaml is not a regular file'],
    ['a misspelt `extends`', { 'b.yaml': `${BASE}spec: {}\nextend: c.yaml` }, 'did you mean "extends"?'],
    ['an empty base', { 'b.yaml': '# soon' }, 'must hold one document to be a base, and holds 0'],
    ['two documents', { 'b.yaml': `${BASE}---\n${BASE}` }, 'and holds 2'],
    ['text', { 'b.yaml': 'words' }, 'b.yaml must hold a mapping'],
    [
      'a list of bases',
      { 'b.yaml': 'extends: [c.yaml]' },
      'b.yaml:1:1 extends: must be the path of one file',
    ],
    ['a syntax error', { 'b.yaml': 'spec:\n\tnodes: 1' }, 'b.yaml:2:1 not valid YAML'],
    ['a key given twice', { 'b.yaml': `${BASE}spec: {}\nspec: {}` }, 'b.yaml:4:1 spec: is given twice'],
    ['a long chain', chain, 'the limit of 32 bases'],
    [
      'a mapping whose lines are commented out',
      {
        'b.yaml': 'extends: c.yaml\nlifecycle:\n  # read_only: true',
        'c.yaml': `${BASE}spec: {}\nlifecycle: { deletion_protection: true }`,
      },
      'b.yaml:2:1 lifecycle: is empty',
    ],
    [
      'a manifest that is too large with its bases',
      {
        'b.yaml': `extends: c.yaml\nspec: { note: ${'x'.repeat(150_000)} }`,
        'c.yaml': `${BASE}spec: { version: ${'x'.repeat(150_000)} }`,
      },
      'the limit of 200 KB, counting bases in full',
    ],
    [
      'a file that is too large with its bases',
      { 'a.yaml': '- { extends: b.yaml }\n'.repeat(100), 'b.yaml': `spec: { note: ${'x'.repeat(150_000)} }` },
      'the limit of 10 MB, counting bases in full',
    ],
  ])('names %s', async (_, files, expected) => {
    const { slipway } = repository({ 'a.yaml': 'name: a\nextends: b.yaml', ...files });
    expect(await slipway('validate', 'a.yaml')).toMatchObject({
      code: 2,
      problems: [expect.stringContaining(expected)],
    });
  });
});

describe('a local file', () => {
  const sha256Of = async (files) =>
    (await repository(files).slipway('validate -o json', 'prod')).json()[0].spec.files[0].sha256;

  test('is found beside the file that names it', async () => {
    const files = {
      'base/b.yaml': `${BASE}spec: { sources: [motd] }`,
      'base/motd': 'base',
      'prod/motd': 'own',
    };
    const alone = (text) =>
      sha256Of({ 'prod/a.yaml': `${BASE}name: a\nspec: { sources: [motd] }`, 'prod/motd': text });
    const head = 'extends: ../base/b.yaml\nname: a\n';
    expect(await sha256Of({ ...files, 'prod/a.yaml': head })).toBe(await alone('base'));
    expect(await sha256Of({ ...files, 'prod/a.yaml': `${head}spec: { sources: [motd] }` })).toBe(
      await alone('own'),
    );
  });

  test.each([
    ['', 'base/b.yaml:3:19 spec.sources[0]: base/motd does not exist.'],
    ['spec: { note: motd }', 'it is not clear which folder it starts from'],
  ])('is never taken from another folder', async (more, expected) => {
    const { slipway } = repository({
      'base/b.yaml': `${BASE}spec: { sources: [motd] }`,
      'prod/a.yaml': `extends: ../base/b.yaml\nname: a\n${more}`,
      'prod/motd': 'own',
    });
    expect((await slipway('validate', 'prod')).problems).toEqual([expect.stringContaining(expected)]);
  });
});

describe('a folder', () => {
  const fleet = {
    'base/all.yaml': `${BASE}spec: {}`,
    'base/prod.yaml': 'extends: all.yaml',
    'top.yaml': 'extends: base/prod.yaml\nname: top',
    'dev/eu/a.yaml': 'extends: ../../base/all.yaml\nname: a',
    'prod/b.yaml': 'extends: ../dev/eu/a.yaml\nname: b',
    '.github/ci.yaml': 'name: ci\nkind: workflow',
  };

  test('is read whole with -R, which names the bases and keeps a manifest that another extends', async () => {
    const { slipway, path } = repository(fleet);
    symlinkSync(path(''), path('dev/loop'));
    const result = await slipway('validate -R -o json', '');
    expect(result.names()).toEqual(['top', 'a', 'b']);
    expect(result.stderr).toBe('Read only as a base, having no name: base/all.yaml, base/prod.yaml\n');
  });

  test('gets a warning for the subfolders with manifests that were not read, and for no others', async () => {
    const { slipway } = repository({ ...fleet, 'files/pod.yaml': 'kind: Pod', 'broken/c.yaml': 'name: "c' });
    expect(await slipway('validate', '')).toMatchObject({
      code: 0,
      stderr: 'warning: The manifests in broken, dev, prod were not read. Pass -R to read subfolders.\n',
    });
    expect((await slipway('validate', '', 'prod')).stderr).toContain('in broken, dev were not read');
    expect(await slipway('validate', 'dev')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('Pass -R'),
    });
  });

  test.each([
    [
      'a manifest that has lost its name',
      { 'x.yaml': 'extends: base/all.yaml' },
      /^x.yaml:1:1 name: is required.*nothing that was read extends it/,
    ],
    [
      'files that only extend each other',
      { 'x.yaml': 'extends: y.yaml', 'y.yaml': 'extends: x.yaml' },
      /makes a cycle/,
    ],
    [
      'a name that is inherited',
      { 'x.yaml': 'extends: top.yaml' },
      /^x.yaml:1:1 name: "top" is already the name/,
    ],
  ])('does not pass %s off as a base', async (_, files, expected) => {
    const { code, problems } = await repository({ ...fleet, ...files }).slipway('validate -R', '');
    expect([code, problems[0]]).toEqual([2, expect.stringMatching(expected)]);
  });

  test('may be one of several paths after -f, which may still be repeated', async () => {
    const { path } = repository(fleet);
    const args = ['-f', path('top.yaml'), path('prod'), '-f', path('dev/eu')];
    expect((await json('validate', ...args)).map(({ name }) => name)).toEqual(['top', 'b', 'a']);
  });
});

test('the JSON Schema requires nothing of a manifest that extends, nor of a base, and still knows their keys', async () => {
  const [manifest, base] = [await json('schema'), await json('schema', '--base')].map((each) =>
    z.fromJSONSchema(each),
  );
  const part = {
    name: 'a',
    labels: { tier: null },
    spec: { nodes: null },
    lifecycle: { backup: { keep: 3 } },
  };
  expect(manifest.safeParse({ extends: 'b.yaml', ...part }).error).toBeUndefined();
  expect(base.safeParse(part).error).toBeUndefined();
  expect(manifest.safeParse(part).success).toBe(false);
  for (const spec of [{ ndoes: 1 }, { nodes: 'many' }, { files: [{}] }])
    expect(manifest.safeParse({ extends: 'b.yaml', spec }).success).toBe(false);
});
