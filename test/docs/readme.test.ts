/** The README's commands, as they are written. */
import { expect, it } from 'vitest';
import { PATHS } from '../../infra/paths.ts';
import { blocksIn, useShell } from '../support/documented.ts';

const [, adopting, trying] = blocksIn('README.md', 'sh');
const { folder, shell } = useShell(200, {});
/** Nobody is there to be asked. */
const agreeing = (script: string) => script.replaceAll(/slipway (apply|import) /g, 'slipway $1 --yes ');

it('rolls back what breaks the application in the sandbox, and then adopts and upgrades a cluster', async () => {
  const rolledBack = await shell(`ln -s '${PATHS.examples}' examples\n${agreeing(trying)}`).catch(
    (error) => error,
  );
  expect(rolledBack).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Put the control plane back on 1.33'),
  });
  expect((await shell(trying.trim().split('\n').at(-1)!)).stdout).toContain('storefront');

  // Once forgotten, it is a cluster that something else owns.
  await shell('slipway forget --yes checkout');
  const [manifest] = blocksIn('README.md', 'yaml');
  folder.write(
    'shop.yaml',
    manifest.replace('connection: prod', 'connection: sandbox-eks').replace('30m', '1m'),
  );
  const { stderr } = await shell(agreeing(adopting.replace('--id shop', '--id checkout')));
  expect(stderr).toContain('ignore_changes = [version]');
  const { stdout } = await shell('slipway get shop');
  expect(stdout).toMatch(/Version +1\.34[^]*Rollback window ends +\d{4}[^]*Standard support ends +\d{4}/);
});
