/** A preview plans each upgrade at its vendor, so that it refuses what `plan` would. */
import { shorten, SlipwayError, TransientError } from '../../model/errors.ts';
import { kindNamed, versionOf } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { RolloutRequest } from '../../model/rollout.ts';
import { orError, refused } from '../errors.ts';
import { planApply } from '../planning/apply.ts';
import type { Runtime } from '../runtime.ts';
import { appliedManifest, recordOf } from '../stored.ts';
import { allOrNone } from './planning.ts';
import { MESSAGE_LIMIT } from './targets.ts';

/** No plan is begun later, and none of its polls takes longer, so that the preview ends within its step. */
const PLANNING_MS = 150_000;
const POLL_SECONDS = 45;

export interface Path {
  readonly hops?: string[];
  /** Says why the path could not be checked. */
  readonly message?: string;
}

/** By cluster. Throws one error for all the clusters whose upgrade would be refused. */
export async function checkPaths(
  runtime: Runtime,
  manifests: Manifest[],
  request: RolloutRequest,
): Promise<Map<string, Path>> {
  const until = runtime.clock.now() + PLANNING_MS;
  const paths = await allOrNone(
    manifests,
    ({ name }) => name,
    async (manifest): Promise<[string, Path]> => [
      manifest.name,
      await checkPath(runtime, manifest, request, until),
    ],
  );
  return new Map(paths);
}

async function checkPath(
  runtime: Runtime,
  manifest: Manifest,
  { manifests }: RolloutRequest,
  until: number,
): Promise<Path> {
  const record = await recordOf(runtime, manifest.name);
  const applied = await appliedManifest(runtime, record);
  const kind = kindNamed(runtime.kinds, manifest.kind);
  if (applied?.kind !== kind.name || versionOf(kind, applied.spec) === versionOf(kind, manifest.spec))
    return {};
  if (record.open) return notChecked(`operation ${record.open.id} is open.`);
  if (runtime.clock.now() > until) return notChecked('there was no time left.');

  const request = { verb: 'apply', mustExist: manifests === undefined } as const;
  const application = {
    runtime,
    record,
    applied,
    manifest,
    request,
    flags: undefined,
    seconds: POLL_SECONDS,
  };
  const planned = await orError(planApply<never>(application, async () => undefined));
  if (planned instanceof TransientError) return notChecked(planned.message);
  if (planned instanceof SlipwayError) throw planned;
  if (planned.refusal !== undefined) throw refused(planned.refusal);
  return { hops: planned.hops };
}

function notChecked(reason: string): Path {
  return { message: shorten(`Its upgrade path was not checked: ${reason}`, MESSAGE_LIMIT) };
}
