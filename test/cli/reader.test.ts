import { describe, expect, test, vi } from 'vitest';
import * as z from 'zod';
import { readConnection } from '../../cli/documents/connection.ts';
import { allValid } from '../../cli/documents/entries.ts';
import { readText } from '../../cli/documents/files.ts';
import { readEntries } from '../../cli/documents/manifests.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { load, type Kinds } from '../../shared/model/kind.ts';
import { scratchFolder } from './files.ts';

const pool = z.strictObject({ size: z.int(), spot: z.boolean().optional() });

/** A kind of its own, to show that the reader goes by the schema alone. */
const kinds: Kinds = [
  {
    name: 'toy',
    title: 'Toy',
    spec: z.strictObject({
      version: z.string(),
      account: z.string().optional(),
      channel: z.enum(['1.10', 'stable']).optional(),
      limit: z.union([z.number(), z.literal('auto')]).optional(),
      head: z.strictObject({ pool }).optional(),
      pools: z.array(pool).default([]),
    }),
    connection: z.strictObject({ token: z.string().min(8) }),
    publicConnectionFields: [],
    driver: () => Promise.reject(new Error('Reading needs no driver.')),
  },
];

const folder = scratchFolder();
const readManifests = async (paths: string[], known: Kinds) =>
  allValid((await readEntries(paths, false, known)).entries).map(({ manifest }) => manifest);
const read = (contents: string | Buffer) => readManifests([folder.write('m.yaml', contents)], kinds);
const toy = (spec: string, name = 'a') => `kind: toy\nname: ${name}\nconnection: c\nspec: ${spec}\n`;

async function problemsOf(reading: Promise<unknown>) {
  const error = await reading.then(
    () => expect.unreachable('It was accepted.'),
    (thrown) => thrown,
  );
  expect(error.code).toBe('invalid');
  return error.message.replaceAll(folder.path('/'), '').split('\n').slice(1);
}

describe('a file as people save it', () => {
  const clean = toy('\n  version: "1.2"\n  pools:\n    - size: 2');
  const json = { kind: 'toy', name: 'a', connection: 'c', spec: { version: '1.2', pools: [{ size: 2 }] } };

  test.each([
    ['a byte-order mark', `\uFEFF${clean}`],
    ['a byte-order mark in the middle', `---\n\uFEFF${clean}`],
    ['UTF-16LE', Buffer.from(`\uFEFF${clean}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\uFEFF${clean}`, 'utf16le').swap16()],
    ['Latin-1 in a comment', Buffer.from(`# café\n${clean}`, 'latin1')],
    ['CRLF', clean.replaceAll('\n', '\r\n')],
    ['CR', clean.replaceAll('\n', '\r')],
    ['empty documents', `---\n---\n# nothing\n---\n${clean}---\n...\n`],
    ['a YAML 1.1 directive', `%YAML 1.1\n---\n${clean}`],
    ['JSON indented with tabs', JSON.stringify(json, undefined, '\t')],
    ['a top-level list', JSON.stringify([json])],
  ])('reads the same with %s', async (_, contents) => {
    expect(await read(contents)).toMatchObject([json]);
  });

  test.each([
    ['a version keeps its zero', '{ version: 1.30 }', { version: '1.30' }],
    ['an id keeps its zeros', '{ version: v, account: 001234567890 }', { account: '001234567890' }],
    [
      'a long id keeps its digits',
      '{ version: v, account: 12345678901234567891 }',
      { account: '12345678901234567891' },
    ],
    ['a choice is matched by spelling', '{ version: v, channel: 1.10 }', { channel: '1.10' }],
    [
      'quotes come off',
      '{ version: v, pools: [{ size: "2", spot: "false" }] }',
      { pools: [{ size: 2, spot: false }] },
    ],
    ['yes is true', '{ version: v, pools: [{ size: 1, spot: yes }] }', { pools: [{ size: 1, spot: true }] }],
    ['no stays text', '{ version: no }', { version: 'no' }],
    ['a union takes the reading that fits', '{ version: v, limit: "5" }', { limit: 5 }],
    [
      'blocks come as one-item lists',
      '[{ version: 1.0, head: [{ pool: [{ size: "3" }] }] }]',
      { version: '1.0', head: { pool: { size: 3 } } },
    ],
    ['empty values are absent', '{ version: v, account: , channel: ~, head: [], pools: null }', {}],
    [
      'own keys win over merged ones',
      '{ version: v, pools: [&p { size: 1, spot: true }, { size: 2, <<: *p }] }',
      {
        pools: [
          { size: 1, spot: true },
          { size: 2, spot: true },
        ],
      },
    ],
    [
      'a merged value keeps its spelling, and an earlier source wins',
      '{ <<: [{ version: 1.30 }, { version: 2, account: 007 }] }',
      { version: '1.30', account: '007' },
    ],
    [
      'one anchor may be text here and a number there',
      '{ version: &n 1.50, limit: *n }',
      { version: '1.50', limit: 1.5 },
    ],
  ])('%s', async (_, spec, expected) => {
    const [manifest] = await read(toy(spec));
    expect(manifest.spec).toEqual({ version: 'v', pools: [], ...expected });
  });
});

describe('problems', () => {
  test('are all reported at once, each at its place', async () => {
    const spec = '\n  verison: 1\n  pools:\n    - size: 1,000\n    - size: 1\n      size: 2';
    const second = toy('{ version: v, head: [{}, {}] }', 'b');
    expect(await problemsOf(read(`${toy(spec)}---\n${second}`))).toEqual([
      'm.yaml:4:1 spec.version: is required (text)',
      'm.yaml:5:3 spec.verison: unknown key; did you mean "version"?',
      expect.stringMatching(
        /^m.yaml:7:7 spec.pools\[0\].size: must be a number, not text; write digits only/,
      ),
      'm.yaml:9:7 spec.pools[1].size: is given twice; keep one',
      'm.yaml:14:21 spec.head: must be a mapping, not a list; this block may appear only once',
    ]);
  });

  test('are placed inside a merged mapping, and inside a block that is written as a list', async () => {
    const spec = '\n  <<:\n    - version: v\n      limt: 1\n  head:\n    - pool:\n        - size: big';
    expect(await problemsOf(read(toy(spec)))).toEqual([
      expect.stringMatching(/^m.yaml:7:7 spec.limt: unknown key/),
      expect.stringMatching(/^m.yaml:10:11 spec.head.pool.size: must be a number/),
    ]);
  });

  test.each([
    ['a merge of text', toy('{ version: v, <<: text }'), /:4:21 spec: << can only merge mappings/],
    ['a tab', toy('\n\tversion: v'), /:5:1 not valid YAML or JSON: .*not tabs/],
    ['a Markdown fence', '```yaml\n' + toy('{}') + '```', /Markdown code fence/],
    ['a no-break space', toy('{}').replace(': ', ':\u00A0'), /no-break space/],
    ['a tag', toy('{ version: !Ref Version }'), /tags are not supported/],
    ['a template', toy('{ version: {{ version }} }'), /template/],
    ['a missing anchor', toy('{ version: *v }'), /no finished anchor/],
    ['an alias inside its own anchor', toy('&s { head: *s }'), /no finished anchor/],
    ['Latin-1 in a value', Buffer.from(toy('{ version: é }'), 'latin1'), /spec.version: is not UTF-8/],
    ['UTF-16 with no mark', Buffer.from(toy('{}'), 'utf16le'), /UTF-16 with no byte-order mark/],
    ['a binary file', Buffer.from([80, 75, 3, 4, 0, 0]), /not UTF-8 or UTF-16 text/],
    ['a key that would set a prototype', toy('{ version: v, __proto__: {} }'), /__proto__: unknown key/],
  ])('name the cause of %s', async (_, contents, expected) => {
    expect(await problemsOf(read(contents))).toContainEqual(expect.stringMatching(expected));
  });

  test('include a name that two files share', async () => {
    const files = ['one.yaml', 'two.yaml'].map((name) => folder.write(name, toy('{ version: v }')));
    expect(await problemsOf(readManifests(files, kinds))).toEqual([
      'two.yaml:2:1 name: "a" is already the name of the manifest at one.yaml:2:1',
    ]);
  });
});

describe('limits are refused by name', () => {
  const laughs = Array.from({ length: 30 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}, *a${n}]`);
  const chain = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}]`);

  test.each([
    ['a large value', () => toy(`{ version: ${'x'.repeat(205_000)} }`), '200 KB'],
    ['a long list', () => toy(`[${'1,'.repeat(2_000_000)}]`), '200 KB'],
    ['aliases that multiply', () => ['a0: &a0 [x]', ...laughs].join('\n'), '200 KB'],
    ['deep brackets', () => '['.repeat(1_000_000), '32 levels'],
    ['deep dashes', () => '- '.repeat(1_000_000), '32 levels'],
    ['aliases that nest', () => ['a0: &a0 [x]', ...chain].join('\n'), '32 levels'],
    ['a large file', () => '#'.repeat(10 * 2 ** 20 + 1), '10 MB'],
    [
      'aliases across a list',
      () => `- &big { a: ${'x'.repeat(150_000)} }\n${'- *big\n'.repeat(100)}`,
      '10 MB',
    ],
  ])('%s', async (_, contents, limit) => {
    await expect(read(contents())).rejects.toThrow(`the limit of ${limit}`);
  });

  test('the limit for a manifest is not one for a list of them', async () => {
    const spec = { version: 'x'.repeat(150_000) };
    const list = ['a', 'b'].map((name) => ({ kind: 'toy', name, connection: 'c', spec }));
    expect(await read(JSON.stringify(list))).toHaveLength(2);
  });
});

describe('too many documents', () => {
  const LIMIT = 'goes past the limit of 20,000 documents';
  const valid = toy('{ version: v }');

  // The last line is past another limit, which would be reported if reading got that far.
  test.each([
    ['tiny documents', '', 'a: 1\n---\n'],
    ['empty documents', '', '---\n'],
    ['invalid documents', '', '"\\q"\n---\n'],
    ['items of a list', '', '- 1\n'],
    ['items of a JSON list', '[', '1,'],
  ])('a million %s are refused without reading them all', async (_, start, repeated) => {
    await expect(read(start + repeated.repeat(1_000_000) + '['.repeat(99))).rejects.toThrow(LIMIT);
  });

  test('the limit itself is allowed, in either form', async () => {
    expect(await read(valid + '---\n'.repeat(19_999))).toHaveLength(1);
    const json = JSON.stringify({ kind: 'toy', name: 'a', connection: 'c', spec: { version: 'v' } });
    expect(await read(`[${'null,'.repeat(19_999)}${json}]\n`)).toHaveLength(1);
  });

  test('files share the limit, and nothing is validated first', async () => {
    const spec = vi.fn(() => load(kinds[0].spec));
    const files = ['x.yaml', 'y.yaml'].map((name) => folder.write(name, valid + '---\n'.repeat(10_000)));
    await expect(readManifests(files, [{ ...kinds[0], spec }])).rejects.toThrow(`y.yaml ${LIMIT}`);
    expect(spec).not.toHaveBeenCalled();
  });

  test('a folder of too many files is refused, even of empty ones', async () => {
    for (let count = 0; count <= 20_000; count += 1) folder.write(`crowd/${count}.yaml`, '');
    await expect(readManifests([folder.path('crowd')], kinds)).rejects.toThrow('limit of 20,000 files');
  });

  test('a connection has the limit too', async () => {
    await expect(readConnection(folder.write('c.yaml', '---\n'.repeat(20_001)), kinds)).rejects.toThrow(
      LIMIT,
    );
  });
});

test('a manifest loads the schema of its own kind, and nothing else', async () => {
  const loaded: string[] = [];
  const watched = KINDS.map((kind): any => {
    const parts = (['spec', 'connection', 'driver', 'importer'] as const).map((part) => [
      part,
      () => (loaded.push(`${kind.name} ${part}`), load<object>(kind[part]!)),
    ]);
    return { ...kind, ...Object.fromEntries(parts) };
  });
  const [{ name, starter }] = KINDS;
  const manifest = { kind: name, name: 'a', connection: 'c', spec: await load(starter!) };
  await readManifests([folder.write('own.json', JSON.stringify(manifest))], watched);
  expect(loaded).toEqual([`${name} spec`]);
});

test('a file that is read whole, such as a secret, never has a byte replaced', async () => {
  const path = folder.write('secret', Buffer.from('first\npassé', 'latin1'));
  await expect(readText(path)).rejects.toThrow('secret:2 is not UTF-8');
});

describe('paths', () => {
  test('a folder gives its YAML and JSON files in order, each once', async () => {
    const b = folder.write('fleet/b.yml', toy('{ version: v }', 'b') + '---\n' + toy('{ version: v }', 'c'));
    folder.write('fleet/a.yaml', toy('{ version: v }'));
    for (const other of ['README.md', '.hidden.yaml', 'inner/d.yaml']) folder.write(`fleet/${other}`, '{');
    const manifests = await readManifests([folder.path('fleet'), b], kinds);
    expect(manifests.map(({ name }) => name)).toEqual(['a', 'b', 'c']);
  });

  test('nothing to read is an error, not an empty success', async () => {
    await expect(read('# soon\n')).rejects.toThrow('There is no manifest in');
    await expect(readManifests([folder.path('nowhere')], kinds)).rejects.toThrow('nowhere does not exist');
  });
});

describe('a connection', () => {
  const readFrom = (contents: string) => readConnection(folder.write('c.yaml', contents), kinds);

  test('is repaired like a manifest', async () => {
    expect(await readFrom('kind: toy\r\ntoken: 0012345678\r\nsecrets: { PIN: 0042 }')).toEqual({
      kind: 'toy',
      token: '0012345678',
      rate_limit: 60,
      secrets: { PIN: '0042' },
    });
  });

  test('is refused if a credential is not valid text, or if there are two', async () => {
    const path = folder.write('c.yaml', Buffer.from('kind: toy\ntoken: mot-de-passé', 'latin1'));
    await expect(readConnection(path, kinds)).rejects.toThrow('c.yaml:2:8 token: is not UTF-8');
    await expect(readFrom('---\nkind: toy\ntoken: long-enough\n'.repeat(2))).rejects.toThrow('and holds 2');
  });

  test.each([
    'kind: toy\ntoken: hunter2',
    'kind: toy\ntoken:hunter2\nsecrets: {}',
    '{ kind: toy, token:hunter2 }',
    'kind: toy\ntoken: *hunter2',
    'kind: toy\ntoken: !hunter2',
    'kind: toy\ntoken: |hunter2',
    'kind: toy\ntoken: "a\\hunter2"',
    'kind: toy\ntoken: "a" hunter2',
    'kind: hunter2',
    'kind: toy\ntoken: long-enough\nsecrets: { PIN=hunter2: abcd }',
    'kind: toy\nhunter2: 1\nhunter2: 2',
    'hunter2',
  ])('is never quoted: %j', async (contents) => {
    const problems = (await problemsOf(readFrom(contents))).join('\n');
    expect(problems).toMatch(/^c.yaml:\d+:\d+ /);
    expect(problems).not.toContain('hunter2');
  });
});
