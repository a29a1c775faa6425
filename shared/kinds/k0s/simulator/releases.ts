/** The release server, as the hosts see it. Its name exists nowhere else, and nothing is fetched over a network. */
import { createHash } from 'node:crypto';

export const RELEASE_URL = 'https://releases.sandbox.invalid/k0s';

export const BINARY_PATH = '/usr/local/bin/k0s';

/** k0s's name for each of `uname -m`'s. */
export const ARCHITECTURE_OF: Record<string, string> = { x86_64: 'amd64', aarch64: 'arm64', armv7l: 'arm' };
const ARCHITECTURES = Object.values(ARCHITECTURE_OF);

/** A script that hands over to the simulated k0s, saying which build it is. */
export function binary(version: string, arch: string): string {
  return `#!/bin/sh\nsimulated-k0s ${version} ${arch} "$@"\n`;
}

/** Every version from 1.28 to 1.39 exists. */
export function release(url: string): string | undefined {
  if (!url.startsWith(`${RELEASE_URL}/`)) return undefined;
  const [folder = '', asset = ''] = url
    .slice(RELEASE_URL.length + 1)
    .split('/')
    .map(decodeURIComponent);
  if (!/^v1\.(2[89]|3\d)\.\d+\+k0s\.\d+$/.test(folder)) return undefined;
  const assets = new Map(ARCHITECTURES.map((arch) => [`k0s-${folder}-${arch}`, binary(folder, arch)]));
  if (asset !== 'sha256sums.txt') return assets.get(asset);
  return [...assets]
    .map(([name, content]) => `${createHash('sha256').update(content).digest('hex')} *${name}\n`)
    .join('');
}
