/** Each folder in test/fixtures/homes was written by a release, and must open whole in every later one. Never edit one. */
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { homeAt } from '../../infra/local/home.ts';
import { startService } from '../../infra/local/service.ts';
import { PATHS } from '../../infra/paths.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

const HOMES = join(PATHS.root, 'test', 'fixtures', 'homes');
const PATIENCE = { timeout: 100_000, interval: 200 };

it.each(readdirSync(HOMES))(
  '%s opens, shows what it showed, and goes on with what was open',
  async (name) => {
    const folder = temporaryFolder();
    cpSync(join(HOMES, name), folder, { recursive: true });
    const service = await startService({
      home: homeAt(folder),
      port: 0,
      sandbox: true,
      timeScale: 50,
      log: () => undefined,
    });
    onTestFinished(() => service.close());
    async function call(path, method = 'GET', body?): Promise<any> {
      const headers = { authorization: `Bearer ${service.token}`, 'x-slipway-user': 'approver' };
      return (
        await fetch(`${service.url}/v1/${path}`, { method, headers, body: body && JSON.stringify(body) })
      ).json();
    }

    const answers = JSON.parse(readFileSync(join(folder, 'answers.json'), 'utf8'));
    for (const [path, answer] of Object.entries<object>(answers))
      expect(await call(path), path).toMatchObject(answer);

    const audited = (await call('audit?limit=100')).items.map(({ id }) => id);
    for (const { name: cluster } of (await call('clusters')).items) {
      const ids = (await call(`clusters/${cluster}/operations`)).items.map(({ id }) => id);
      expect(audited, cluster).toEqual(expect.arrayContaining(ids));
    }

    await expect
      .poll(() => call('clusters/upgrading'), PATIENCE)
      .toMatchObject({ status: 'ready', version: '3.8.0' });

    const [waiting] = (await call('clusters/guarded/operations')).items;
    await call(`clusters/guarded/approve?digest=${waiting.waiting.digest}`, 'POST');
    await expect
      .poll(() => call(`operations/${waiting.id}`), PATIENCE)
      .toMatchObject({ status: 'succeeded' });

    // The stored spec and memory still find the cluster. The k0s hosts are left out, as they hold private keys.
    for (const [path] of Object.entries<any>(answers).filter(([, { kind }]) => kind && kind !== 'k0s')) {
      const { id } = await call(`${path}/drift`, 'POST');
      await expect.poll(() => call(`plans/${id}`), PATIENCE).toMatchObject({ status: 'ready' });
      const { drift } = await call(`plans/${id}`);
      // Helm's values hold the simulator's address, which is a new one in a copied folder.
      const fields = drift.fields.filter((field) => !field.path.endsWith('_values'));
      expect({ status: drift.status, fields }, path).toEqual({
        status: path.endsWith('shop') ? 'drifted' : 'in-sync',
        fields: [],
      });
    }
  },
);
