/** A request for a cluster whose change is waiting: it may be that same change, or take its place. */
import { sameJson, withFallback } from '../../model/json.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Flags } from '../../model/services.ts';
import type { ClusterRecord, LockedRecord, Request } from '../../store/records.ts';
import type { Runtime } from '../runtime.ts';
import { readOptionalManifest, requestOf } from '../stored.ts';
import { recordOutcome } from './finish.ts';
import { deciderOf, saveEvents, type Caller } from './record.ts';

interface Asked {
  readonly request: Request;
  readonly manifest?: Manifest;
  readonly flags?: Flags;
}

/** Leaving out a flag that the waiting change has is no difference. Adding one is, or it would be lost. */
export async function isSameChange(
  runtime: Runtime,
  { name, open }: LockedRecord,
  { request, manifest, flags = {} }: Asked,
): Promise<boolean> {
  const waiting = await requestOf(runtime, open.id);
  const { now: _now, supersede: _supersede, ...others } = flags;
  const addsFlag = Object.entries(others).some(
    ([flag, value]) => value !== undefined && !sameJson(value, open.flags?.[flag]),
  );
  if (addsFlag) return false;
  if (request.verb !== 'apply') return sameJson(request, waiting.request);
  const theirs = await readOptionalManifest(runtime, name, waiting.manifest);
  if (!manifest || !theirs || waiting.request.verb !== 'apply' || waiting.request.repair) return false;
  // A rollout's `--set` asks for the stored manifest, with pins that a file lacks. Only a preview can tell a pin from a
  // field that was removed, and one that found them the same has returned this digest.
  const isPreviewed = request.digest !== undefined && request.digest === open.waiting?.digest;
  return sameJson(
    isPreviewed ? { ...manifest, spec: withFallback(manifest.spec, theirs.spec) } : manifest,
    theirs,
  );
}

/**
 * Ends the waiting change, and returns the record without its lock. That is not saved, so that `successor` takes the
 * lock in the same write. Returns undefined if someone else wrote the record first.
 */
export async function supersede(
  runtime: Runtime,
  record: LockedRecord,
  successor: string,
  caller: Caller,
): Promise<ClusterRecord | undefined> {
  const ended = record.open.ending
    ? record
    : await saveEvents(runtime, record, { type: 'superseded', successor, ...deciderOf(caller) });
  return ended && (await recordOutcome(runtime, ended)).unlocked;
}
