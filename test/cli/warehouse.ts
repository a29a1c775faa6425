/** A service of crates. A test file that uses it replaces the registry of kinds with `crateKind`. */
import { beforeAll, expect } from 'vitest';
import { stringify } from 'yaml';
import { scratchFolder } from './files.ts';
import { run, useService } from './in-process.ts';

export function useWarehouse() {
  const folder = scratchFolder();
  useService(folder.path('home'));
  beforeAll(async () => {
    await run('connection', 'set', 'crates', '-f', folder.write('c.yaml', 'kind: crate\nkey: right-key'));
  });

  const manifest = (name, spec = {}, more = {}, file = `${name}.yaml`) =>
    folder.write(file, stringify({ kind: 'crate', name, connection: 'crates', spec, ...more }));
  async function create(name, spec = {}, more = {}) {
    const { code, stderr } = await run('apply', '--yes', '-f', manifest(name, spec, more));
    expect(code, stderr).toBe(0);
  }
  return { folder, manifest, create };
}
