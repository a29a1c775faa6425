import { afterAll, beforeAll, expect } from 'vitest';
import { startEks, type EksSimulator } from '../../shared/kinds/eks/simulator/simulator.ts';
import { Clock } from '../../shared/model/clock.ts';
import type { scratchFolder } from './files.ts';
import { run, useService } from './in-process.ts';

/** A service for one file's commands, with a connection of each name to that account of a simulated EKS. */
export function useEks(folder: ReturnType<typeof scratchFolder>, accounts: Record<string, string>) {
  let eks: EksSimulator;
  useService(folder.path('home'));
  beforeAll(async () => {
    eks = await startEks({ clock: new Clock(60) });
    for (const [name, account] of Object.entries(accounts)) {
      const file = folder.write('connection.json', JSON.stringify(eks.connectionTo(account)));
      expect(await run('connection', 'set', name, '-f', file)).toMatchObject({ code: 0 });
    }
  });
  afterAll(() => eks.close());
  return () => eks;
}
