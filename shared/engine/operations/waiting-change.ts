/** A request for a cluster whose change is waiting: it may be that same change, or take its place. */
import { sameJson } from '../../model/json.ts';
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
  return (
    waiting.request.verb === 'apply' &&
    !waiting.request.repair &&
    sameJson(manifest, await readOptionalManifest(runtime, name, waiting.manifest))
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
