import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { controlSandbox } from '../../infra/local/sandbox.ts';
import { PATHS } from '../../infra/paths.ts';
import { scratchFolder } from './files.ts';
import { json, run, useService } from './in-process.ts';

useService(scratchFolder().path('home'), { sandbox: true });

/** The commands of the walk-through in docs/cli.md, each with what its comment says that it prints. */
function walkThrough() {
  const page = readFileSync(join(PATHS.root, 'docs', 'cli.md'), 'utf8');
  const [, block] = /### Behind Slipway's back[^]*?```sh\n([^]*?)```/.exec(page)!;
  return block
    .split('\n')
    .filter(Boolean)
    .map((line) => {
      const [command, prints = ''] = line.split(/ +# /);
      const words = command.split(' ').slice(1);
      return { args: words.map((word) => word.replace(/^examples/, PATHS.examples)), prints };
    });
}

test('the walk-through prints what the manual says', async () => {
  const lines = walkThrough();
  expect(lines.filter(({ args }) => args[0] === 'sandbox').map(({ args }) => args[1])).toEqual(
    expect.arrayContaining(['change', 'upgrade', 'break', 'repair', 'delete']),
  );
  for (const { args, prints } of lines) {
    const { code, stdout, stderr } = await run(...args, '--yes');
    expect(stdout, `${args.join(' ')}\n${stderr}`).toContain(prints);
    if (prints === '') expect(code, stderr).toBe(0);
  }
});

test("a cluster is found by the vendor's name or id, and an unknown one is explained", async () => {
  expect((await run('sandbox', 'break', 'ocean-ecs', 'orders')).stderr).toContain('It holds none.');
  await run('apply', '--yes', '-f', join(PATHS.examples, 'ocean-ecs', '1-create.yaml'));
  const [{ id, name }] = (await json('sandbox', 'show', 'ocean-ecs')).clusters;
  expect(await run('sandbox', 'break', 'ocean-ecs', 'nobody')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`no cluster "nobody". It holds ${name}. These are the vendor's names`),
  });
  expect((await run('sandbox', 'break', 'ocaen-ecs', id)).stderr).toContain('did you mean "ocean-ecs"');
  expect(await json('sandbox', 'break', 'ocean-ecs', id)).toMatchObject({ id, name });
  expect((await run('sandbox', 'show', 'ocean-ecs')).stdout).toMatch(new RegExp(`${id} .* broken`));
});

test('a name that two clusters share picks neither', () => {
  const twins: any = { clusters: () => ['a', 'b'].map((id) => ({ id, name: 'twin' })) };
  const body = Buffer.from(JSON.stringify({ action: 'delete', cluster: 'twin' }));
  expect(() =>
    controlSandbox({ toy: twins }, { method: 'POST', target: '/sandbox/toy/actions', headers: {}, body }),
  ).toThrow("Give one's id: a, b.");
});

test('--status sets the status of a foreign page, and of no other fault', async () => {
  const arm = (type, status) => run('sandbox', 'fault', 'tanzu-aks', type, '--status', status);
  expect((await arm('foreign-page', '408')).stdout).toMatch(/^foreign-page .* 408$/m);
  expect((await arm('foreign-page', '99')).code).toBe(2);
  expect((await arm('throttle', '408')).code).toBe(2);
});
