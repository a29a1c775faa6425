/** `SLIPWAY_KINDS`, through the built command. */
import { cpSync, mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PATHS } from '../../infra/paths.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';
import { serve, slipway } from './process.ts';

const WITH_QUERY = `
import { SlipwayError, z } from 'slipway/kind';
import acme from './kind.ts';
const run = async () => { throw new SlipwayError('invalid', 'Acme keeps no bills.'); };
export default { ...acme, queries: { bill: { summary: 'A bill', grant: 'read', input: z.object({}), output: z.int(), run } } };
`;

/** The example in a user's project. What is installed there is another copy of the SDK than the command's own. */
function project() {
  const folder = temporaryFolder();
  cpSync(join(PATHS.examples, 'custom-kind'), folder, { recursive: true });
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(PATHS.root, join(folder, 'node_modules', 'slipway'));
  return (name: string) => join(folder, name);
}

test("a user's kind runs in the service, and its clusters are still listed once it is left out", async () => {
  const path = project();
  writeFileSync(path('mine.ts'), WITH_QUERY);
  const home = path('home');
  const options = { env: { SLIPWAY_KINDS: ` ${path('mine.ts')},` } };
  let service = await serve(home, 200, options);
  onTestFinished(() => service.stop());

  expect(await slipway(home, ['apply', '--yes', '-f', path('cluster.yaml')], options)).toMatchObject({
    code: 0,
  });
  // The error keeps its code, and so the exit code, only if the engine recognises it as its own class.
  expect(await slipway(home, ['bill', 'shop'], options)).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('Acme keeps no bills.'),
  });

  await service.stop();
  service = await serve(home, 200);
  expect((await slipway(home, ['get'])).stdout).toMatch(/shop +acme/);
  const { stdout, stderr } = await slipway(home, ['delete', 'shop', '--yes']);
  expect(stdout + stderr).toContain('The kind "acme" is not loaded. Add its module to SLIPWAY_KINDS');
});

test('a service does not start with a driver that lacks what its kind declares', async () => {
  const path = project();
  writeFileSync(
    path('mine.ts'),
    "import acme from './kind.ts'; export default { ...acme, tasks: ['backup'] };",
  );
  const env = { SLIPWAY_KINDS: path('mine.ts') };
  expect(await slipway(path('home'), ['serve', '--port', '0'], { env })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/mine\.ts: [^]*driver\.tasks\.backup: is required/),
  });
});
