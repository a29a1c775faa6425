import { once } from 'node:events';
import { mkdir, readFile, writeFile } from 'node:fs/promises';
import type { AddressInfo, Server } from 'node:net';
import { join } from 'node:path';

/** Listens on loopback. Given a folder, it takes the port that it had last time, if that is free. */
export async function listen(server: Server, folder?: string): Promise<number> {
  const on = async (port: number): Promise<number> => {
    await once(server.listen(port, '127.0.0.1'), 'listening');
    return (server.address() as AddressInfo).port;
  };
  if (folder === undefined) return on(0);
  const file = join(folder, 'port');
  const port = await readFile(file, 'utf8')
    .then((last) => on(Number(last)))
    .catch(() => on(0));
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await writeFile(file, String(port));
  return port;
}
