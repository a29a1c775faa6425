import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { mkdtempSync, readFileSync } from 'node:fs';
import http from 'node:http';
import https from 'node:https';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Build } from './k0s-builds.ts';
import { run } from './lab-host.ts';

const ARCH = process.arch === 'x64' ? 'amd64' : process.arch;

/** Serves builds as k0s publishes them: a folder per version, with the executable and sha256sums.txt. */
export async function startReleaseServer(address: string, builds: Build[]) {
  const files = new Map<string, Buffer | string>();
  const pathOf = (version: string) => `/${version}/k0s-${version}-${ARCH}`;
  for (const { version, path } of builds) {
    const executable = readFileSync(path);
    const sum = createHash('sha256').update(executable).digest('hex');
    files.set(pathOf(version), executable);
    files.set(`/${version}/sha256sums.txt`, `${sum} *k0s-${version}-${ARCH}\n`);
  }

  const folder = mkdtempSync(join(tmpdir(), 'releases-'));
  const [key, cert] = ['key', 'cert'].map((name) => join(folder, name));
  const subject = ['-subj', '/CN=releases', '-addext', `subjectAltName=IP:${address}`];
  await run(
    'openssl',
    'req',
    '-x509',
    '-newkey',
    'rsa:2048',
    '-nodes',
    ...subject,
    '-keyout',
    key,
    '-out',
    cert,
  );

  // Slipway itself trusts no certificate of the lab's, and takes plain HTTP from loopback.
  const isLoopback = address === '127.0.0.1';
  const server = isLoopback
    ? http.createServer()
    : https.createServer({ key: readFileSync(key), cert: readFileSync(cert) });
  server.on('request', (request, response) => {
    const file = files.get(decodeURIComponent(request.url!));
    response.writeHead(file === undefined ? 404 : 200).end(file);
  });
  await once(server.listen(0, address), 'listening');
  const url = `${isLoopback ? 'http' : 'https'}://${address}:${(server.address() as AddressInfo).port}`;

  return {
    url,
    /** Makes a host trust this server, and no other. */
    mounts: { '/etc/ssl/certs/ca-certificates.crt': cert },
    urlOf: (version: string) => url + pathOf(version),
    /** Serves one more file, and returns its URL. */
    publish(path: string, content: string) {
      files.set(path, content);
      return url + path;
    },
    /** Serves other bytes under the published checksum, until the returned function is called. */
    corrupt(version: string) {
      const intact = files.get(pathOf(version))!;
      files.set(pathOf(version), '#!/bin/sh\ntouch /corrupt-k0s-ran\n');
      return () => void files.set(pathOf(version), intact);
    },
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}
