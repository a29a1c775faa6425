import { createServer } from 'node:net';
import { expect, it, onTestFinished } from 'vitest';
import { listen } from '../../shared/sdk/simulator/listen.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

it('keeps its port across a restart, and takes another when that one is in use', async () => {
  const folder = temporaryFolder();
  const [first, second, third] = [createServer(), createServer(), createServer()];
  onTestFinished(() => [second, third].forEach((server) => server.close()));
  const port = await listen(first, folder);
  await new Promise((resolve) => first.close(resolve));
  expect(await listen(second, folder)).toBe(port);
  expect(await listen(third, folder)).not.toBe(port);
});
