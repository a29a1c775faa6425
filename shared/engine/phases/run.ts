/** What every phase works with. */
import { findKind } from '../../model/kind.ts';
import type { Lease } from '../operations/lease.ts';
import type { Runtime } from '../runtime.ts';
import { readOptionalManifest } from '../stored.ts';

export interface Run {
  readonly runtime: Runtime;
  readonly lease: Lease;
}

/** One Task's work. It either moves the operation to another phase, or returns how many seconds to wait. */
export type PhaseWork = (run: Run) => Promise<number | undefined>;

/** A vault from before the record named one is known only by its kind. */
export async function hasVault({ runtime, lease }: Run): Promise<boolean> {
  const { name, manifest, vault } = lease.record;
  const stored = await readOptionalManifest(runtime, name, manifest);
  return vault !== undefined || findKind(runtime.kinds, stored?.kind)?.requires?.vault === true;
}
