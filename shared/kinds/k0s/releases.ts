/** Slipway's own downloads of k0s, for hosts that cannot reach the release server. */
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { messageOf, SlipwayError, TransientError } from '../../sdk/core.ts';
import { checksumsOf } from './host/binary.ts';

/** Follows redirects, as GitHub serves releases through one and no credential is sent. */
export async function fetchRelease(url: string, signal: AbortSignal): Promise<Readable> {
  const problem = (cause: string): string =>
    `Slipway could not download ${url} (${cause}). Check spec.version and the connection's release_url.`;
  const response = await fetch(url, { signal }).catch((error: Error) => {
    throw new TransientError(problem(messageOf(error.cause ?? error)), { hadNoEffect: true });
  });
  const { ok, body, status } = response;
  if (ok && body) return Readable.from(body, { objectMode: false });
  await body?.cancel();
  if (status === 429 || status >= 500)
    throw new TransientError(problem(`HTTP ${status}`), { hadNoEffect: true });
  throw new SlipwayError('vendor', problem(`HTTP ${status}`));
}

export async function publishedHash(url: string, signal: AbortSignal): Promise<string> {
  const { sums, asset } = checksumsOf(url);
  const listed = await text(await fetchRelease(sums, signal)).catch((error: unknown) => {
    throw new TransientError(`Slipway could not download ${sums} (${messageOf(error)}).`, {
      hadNoEffect: true,
    });
  });
  const hash = [...listed.matchAll(/^([\da-f]{64}) [ *]?(\S+)/gm)].find(([, , name]) => name === asset)?.[1];
  if (hash !== undefined) return hash;
  throw new SlipwayError('vendor', `${sums} does not list ${asset}. Give the host a k0s_sha256.`);
}
