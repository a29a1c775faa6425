/** An upgrade over several versions is planned, gated and committed one hop at a time. */
import compare from 'semver/functions/compare.js';
import valid from 'semver/functions/valid.js';
import { diff } from '../../model/diff.ts';
import { TransientError } from '../../model/errors.ts';
import { sameJson } from '../../model/json.ts';
import { versionOf, versionPathOf, withVersion } from '../../model/kind.ts';
import type { Manifest } from '../../model/manifest.ts';
import type { Change } from '../../model/plan.ts';
import { parse } from '../../model/validation.ts';
import type { ClusterRecord } from '../../store/records.ts';
import { openSession, type Present } from '../drivers/session.ts';
import type { Application } from './plan.ts';

/** The first hop of a path. */
export interface Hop {
  /** Every version that is left, the manifest's own last. */
  readonly versions: [string, ...string[]];
  /** The manifest at the first of them, and a poll that was made for that. */
  readonly manifest: Manifest;
  readonly poll: Present;
  /** It runs already, but the operation that went there ended before its commit. */
  readonly isUnfinished: boolean;
}

/** Returns undefined if the cluster gets to the manifest's version in one move, or is there. */
export async function firstHop(application: Application, poll: Present): Promise<Hop | undefined> {
  const { runtime, record, applied, manifest, flags, seconds } = application;
  const { session, observed } = poll;
  const { driver, context, kind } = session;
  const target = versionOf(kind, manifest.spec);
  if (!applied || target === undefined) return undefined;
  const ahead = await session.call(
    () => driver.upgrade.hops?.({ ...context, observed }) ?? listedHops(poll, applied, target),
  );
  const unfinished = unfinishedHop(record, poll, target);
  const [first, ...later] = unfinished === undefined ? ahead : new Set([unfinished, ...ahead]);
  if (first === undefined) return undefined;

  const specAt = (version: string): Promise<Manifest['spec']> =>
    session.call(() => {
      const spec = driver.upgrade.specAt?.(applied.spec, manifest.spec, version);
      return parse(kind.spec, spec ?? withVersion(kind, manifest.spec, version), `At ${version}, the spec`);
    });
  // Every hop's spec is validated before the first runs.
  const [spec] = await Promise.all([specAt(first), ...later.map(specAt)]);
  const atHop = { ...manifest, spec };
  // What a driver observes depends on the spec that it aims at.
  const again = await openSession(runtime, record, atHop, {
    previous: applied,
    flags,
    power: context.power,
    seconds,
    isMidway: true,
  });
  const seen = await again.observe();
  if (!seen) throw new TransientError(`${kind.title} showed the cluster, and then did not.`);
  return {
    versions: [first, ...later, target],
    manifest: atHop,
    poll: { session: again, observed: seen },
    isUnfinished: first === unfinished,
  };
}

/** Going on the same way must not skip that hop's soak. A manifest with another version may be the cure, and may. */
function unfinishedHop(
  { state, rejectedUpgrade }: ClusterRecord,
  poll: Present,
  target: string,
): string | undefined {
  const { version, toward } = rejectedUpgrade?.hop ?? {};
  if (state !== 'needs-attention' || toward !== target || version === undefined || version === target)
    return undefined;
  // A hop may name a minor version, where the vendor reports its patch too.
  return `${runningVersionOf(poll)}.`.startsWith(`${version}.`) ? version : undefined;
}

function runningVersionOf({ session, observed }: Present): string | undefined {
  return observed.version ?? versionOf(session.kind, observed.spec);
}

/** For a kind without `hops`. A manifest keeps its `via` after the upgrade, so only what lies ahead counts. */
function listedHops(poll: Present, applied: Manifest, target: string): string[] {
  const { via = [] } = poll.session.manifest.lifecycle.upgrade;
  const running = runningVersionOf(poll);
  if (running === undefined || running === target) return [];
  const listed = [...new Set(via)];
  if ([running, target, ...listed].every((version) => valid(version)))
    return listed
      .filter((version) => compare(version, running) > 0 && compare(version, target) < 0)
      .sort(compare);

  // Images have no order but the list's. One that was stored earlier, and lacks what runs now, is used up.
  const start = listed.indexOf(running);
  if (start < 0 && sameJson(via, applied.lifecycle.upgrade.via)) return [];
  return listed.slice(start + 1, listed.includes(target) ? listed.indexOf(target) : undefined);
}

/** The first hop's changes, with what the later hops add: the plan is for the whole way. */
export function changesOfPath(changes: Change[], hop: Hop, { applied, manifest }: Application): Change[] {
  const { kind } = hop.poll.session;
  const path = versionPathOf(kind);
  const to = versionOf(kind, manifest.spec);
  const { from = versionOf(kind, applied?.spec ?? {}) } =
    changes.find((change) => change.path === path) ?? {};
  const later = diff(withVersion(kind, hop.manifest.spec, to ?? ''), manifest.spec, () => 'upgrade');
  return [
    { path, from, to, effect: 'upgrade' },
    ...changes.filter((change) => change.path !== path),
    ...later,
  ];
}
