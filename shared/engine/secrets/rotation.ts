import { stringsIn } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import { refersToSecret } from '../../model/secret-references.ts';
import type { Runtime } from '../runtime.ts';

/** A poll expects the secrets' present values, which a call from before a rotation can never show. */
export async function mayHaveRotatedSince(
  { store }: Runtime,
  { spec, connection }: Manifest,
  instant: number,
): Promise<boolean> {
  if (!stringsIn(spec).some(({ text }) => refersToSecret(text))) return false;
  const summary = await store.connections.summary(connection);
  return summary !== undefined && Date.parse(summary.updatedAt) > instant;
}
