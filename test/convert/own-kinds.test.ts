import { expect, onTestFinished, test, vi } from 'vitest';
import * as z from 'zod';
import { Api } from '../../cli/api/client.ts';
import type { Kind } from '../../shared/model/kind.ts';
import { scratchFolder } from '../cli/files.ts';
import { run } from '../cli/in-process.ts';
import { converter } from './support.ts';

vi.mock('../../cli/kinds.ts', async (original) => {
  const bare: Kind = {
    name: 'bare',
    title: 'Bare',
    spec: async () =>
      z.strictObject({
        version: z.string(),
        nodes: z.int().optional(),
        timeouts: z.record(z.string(), z.string()).optional(),
      }),
    connection: async () => z.strictObject({}),
    publicConnectionFields: [],
    driver: () => Promise.reject(new Error('Converting needs no driver.')),
  };
  const boat: Kind = {
    ...bare,
    name: 'boat',
    starter: { version: '1.0' },
    importer: async () => ({
      modules: [{ type: 'yard/boat/aws', source: /^yard\/boat\/aws$/ }],
      fileFormats: [
        {
          type: 'boatctl',
          fileNames: ['boat.yaml'],
          signature: /^apiVersion: boatctl/m,
          afterImport: 'Put boatctl away.',
          read({ name, text, parseYaml }) {
            const [document] = parseYaml(text);
            const { metadata } = document.value as any;
            return {
              address: 'Boat',
              place: `${name}:${document.positionOf(['metadata']).line}`,
              attributes: { ...metadata, version: document.spellingOf(['metadata', 'version']) },
            };
          },
        },
      ],
      idOutput: 'id',
      draft: ({ name, release, ...spec }) => ({ name, spec: { version: release, ...spec } }),
    }),
  };
  return { ...(await original()), KINDS: [bare, boat] };
});

const convert = converter();
const folder = scratchFolder();
const BOAT = 'apiVersion: boatctl/v1\nmetadata: { name: ark, version: 1.30, nodes: "2" }\n';
const ARK = { kind: 'boat', name: 'ark', spec: { version: '1.30', nodes: 2 } };

function serviceReturns(method: 'call' | 'list', result: any) {
  const spy = vi.spyOn(Api.prototype, method).mockResolvedValue(result);
  onTestFinished(() => spy.mockRestore());
}

test("an importer's own file is found by its text, and in a folder by its name", async () => {
  for (const [name, target] of [
    ['other.txt', 'other.txt'],
    ['boat.yaml', '.'],
  ]) {
    const { manifests, source } = await convert({ [name]: BOAT }, target);
    expect([manifests, source.afterImport]).toMatchObject([[ARK], 'Put boatctl away.']);
  }
  await expect(convert({ 'notes.txt': 'a' })).rejects.toThrow('state, a .tf file or a boat.yaml');
});

test("a call of an importer's module is a cluster", async () => {
  const call = 'module "m" {\n source = "yard/boat/aws"\n name = "ark"\n release = "1.30"\n nodes = 2\n}';
  expect((await convert({ 'main.tf': call })).manifests).toMatchObject([ARK]);
});

test('every command says so when a kind has no importer', async () => {
  const state = folder.write('state', '{"version": 4}');
  serviceReturns('call', { name: 'a', kind: 'bare' });
  serviceReturns('list', [{ name: 'c', kind: 'bare' }]);
  for (const args of [
    ['convert', state],
    ['convert', folder.write('boat.yaml', BOAT), '--connection', 'bare=c'],
    ['import', '--from', state, '--connection', 'c'],
    ['export', 'a'],
  ]) {
    expect(await run(...args)).toMatchObject({
      code: 2,
      stderr: expect.stringContaining('The kind bare has no importer'),
    });
  }
});

test('an importer need not export', async () => {
  serviceReturns('call', { name: 'a', kind: 'boat' });
  expect((await run('export', 'a')).stderr).toContain('Clusters of kind boat cannot be exported');
});

test('init needs a starter, and offers the sandbox only to a kind that has a simulator', async () => {
  expect(await run('init', 'bare')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('The kind bare has no starter'),
  });
  expect((await run('init', 'bare', '--connection')).stdout).toContain('kind: bare');
  const { stdout } = await run('init', 'boat');
  expect(stdout).toContain('version: "1.0"');
  expect(stdout).not.toContain('sandbox');
});

test('a kind that has a setting named timeouts keeps it', async () => {
  const { manifests } = await convert({
    'main.tf': 'module "ark" {\n source = "yard/boat/aws"\n release = "1"\n timeouts = { create = "5m" }\n}',
  });
  expect([manifests[0].spec.timeouts, manifests[0].lifecycle]).toEqual([{ create: '5m' }, undefined]);
});
