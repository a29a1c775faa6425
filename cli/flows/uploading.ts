import { createReadStream } from 'node:fs';
import { Readable } from 'node:stream';
import { messageOf, SlipwayError } from '../../shared/model/errors.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { Api } from '../api/client.ts';
import { upload } from '../api/transfers.ts';
import type { ValidEntry } from '../documents/entries.ts';
import type { HashedFile } from '../documents/local-files.ts';
import { printable, size } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { forEachCluster } from './each.ts';

/** Uploads the manifests' local files that the service lacks. Returns the errors, by the hash of the file. */
export async function uploadFilesOf(
  api: Api,
  entries: readonly ValidEntry[],
): Promise<Map<string, SlipwayError>> {
  const files = new Map(entries.flatMap(({ uploads }) => uploads).map((file) => [file.sha256, file]));
  const { failures } = await forEachCluster(
    [...files.values()],
    ({ sha256 }) => sha256,
    (file) => uploadIfMissing(api, file),
  );
  return new Map(failures.map(({ name, error }) => [name, error]));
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
