import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { messageOf, SlipwayError } from '../../shared/model/errors.ts';
import type { Manifest } from '../../shared/model/manifest.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { concurrently, type Api } from '../api/client.ts';
import { upload } from '../api/transfers.ts';
import { LocalFiles, type HashedFile } from '../documents/local-files.ts';
import { readManifests } from '../documents/manifests.ts';
import { KINDS } from '../kinds.ts';
import { printable, size } from '../render/text.ts';
import { printProgress } from '../terminal.ts';

/** Reads manifests and, once all are valid, uploads those of their local files that the service lacks. */
export async function loadManifests(api: Api, paths: readonly string[]): Promise<Manifest[]> {
  const files = new LocalFiles();
  const manifests = await readManifests(paths, KINDS, files);
  await concurrently(await files.distinct(), (file) => uploadIfMissing(api, file));
  return manifests;
}

export async function uploadIfMissing(api: Api, file: HashedFile): Promise<void> {
  const { path, sha256, bytes } = file;
  const { transfer } = await api.call(ROUTES.upload, { query: { sha256, bytes } });
  if (!transfer) return;

  printProgress(printable(`Uploading ${path} (${size(bytes)})`));
  await upload(api, transfer, bytes, () => Readable.from(contentOf(file))).catch((error: unknown) => {
    const code = error instanceof SlipwayError ? error.code : 'internal';
    throw new SlipwayError(code, `${path} could not be uploaded. ${messageOf(error)}`);
  });
}

/** Checks the length. The store checks the hash, but would wait forever for missing bytes. */
async function* contentOf({ path, bytes }: HashedFile): AsyncIterable<Buffer> {
  let sent = 0;
  for await (const chunk of createReadStream(path) as AsyncIterable<Buffer>) {
    sent += chunk.length;
    if (sent > bytes) break;
    yield chunk;
  }
  if (sent !== bytes)
    throw new SlipwayError('invalid', 'It has changed since it was read. Run the command again.');
}
