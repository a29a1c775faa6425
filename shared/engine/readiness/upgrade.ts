/** Scans a cluster for an upgrade: in a preview, at preflight, and for `slipway readiness`. */
import { shorten, SlipwayError } from '../../model/errors.ts';
import type { Spec } from '../../model/kind.ts';
import type { KubernetesApi } from '../../model/kubernetes.ts';
import { blockersOf, type Readiness } from '../../model/readiness.ts';
import type { Flags } from '../../model/services.ts';
import type { DriverSession } from '../drivers/session.ts';
import { orError, refused } from '../errors.ts';
import type { Runtime } from '../runtime.ts';
import { minorOf } from './removed/apis.ts';
import { scanReadiness, type ScanOptions } from './scan.ts';

/** Half of a driver's time, so that a slow cluster gives a partial result rather than none. */
const SCAN_SECONDS = 120;
const BLOCKERS_NAMED = 3;
const FINDINGS_IN_HISTORY = 20;

/** The session is for the next hop, and `final` is where the last one ends. Returns undefined without an API. */
export async function scanForUpgrade(
  runtime: Runtime,
  session: DriverSession,
  final: Spec,
): Promise<Readiness | undefined> {
  const { kubernetes } = session.driver;
  if (!kubernetes) return undefined;
  const { spec } = session.context;
  const target = await session.call(() => ({
    to: kubernetes.version?.(session.masking.fill(final)),
    next: kubernetes.version?.(spec),
    drains: kubernetes.drains(spec),
  }));
  return scan(runtime, session, target, session.masking.fill(final));
}

/** A kind that does not upgrade Kubernetes itself is scanned for whoever does, and they drain. */
export async function scanForVersion(
  runtime: Runtime,
  session: DriverSession,
  to: string,
): Promise<Readiness> {
  const { driver, context } = session;
  const drains = driver.kubernetes?.version ? driver.kubernetes.drains(context.spec) : true;
  const readiness = await scan(runtime, session, { to, drains });
  if ((minorOf(readiness.from) ?? 0) > (minorOf(to) ?? Infinity))
    throw refused(`Cluster "${context.name}" runs ${readiness.from}, which is later than ${to}.`);
  return readiness;
}

async function scan(
  { clock }: Runtime,
  session: DriverSession,
  target: Pick<ScanOptions, 'to' | 'next' | 'drains'>,
  final?: Spec,
): Promise<Readiness> {
  const { driver, context, masking, kind } = session;
  const { kubernetes } = driver;
  if (!kubernetes)
    throw refused(`A cluster of kind ${kind.name} has no Kubernetes API that Slipway can scan.`);
  const { to } = target;
  const options: ScanOptions = {
    ...target,
    own:
      to === undefined
        ? undefined
        : await session.call(() => kubernetes.findings?.(context, { to, spec: final })),
    objects: await session.call(() => kubernetes.objects?.(context.spec) ?? []),
    waived: context.flags.waive ?? [],
    clock,
    signal: AbortSignal.timeout(SCAN_SECONDS * 1000),
    mask: (text) => masking.redact(text),
  };
  const found = await orError(
    session.call(() => kubernetes.withApi(context, (api) => scanReadiness(api, options))),
  );
  if (!(found instanceof SlipwayError)) return found;
  // The spec's own objects can still be scanned, and all else is reported as not checked.
  const unreachable: KubernetesApi = { read: () => Promise.reject(found) };
  return scanReadiness(unreachable, options);
}

export function readinessRefusal(readiness: Readiness, flags: Flags | undefined): string | undefined {
  const blockers = blockersOf(readiness);
  if (blockers.length === 0) return undefined;
  const named = blockers
    .slice(0, BLOCKERS_NAMED)
    .map(({ name, evidence }) => `${name}: ${shorten(evidence, 300)}`);
  const more = blockers.length - named.length;
  const also = flags?.waive ? ', beside the waivers that you gave' : '';
  return [
    'The cluster is not ready for the upgrade.',
    ...named,
    more > 0 && `At least ${more} more block it.`,
    `Fix each finding, or pass --waive with its name${also}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** What an operation's history keeps of a scan: the worst findings, without the notes. */
export function summaryOf(readiness: Readiness): Readiness {
  const findings = readiness.findings
    .filter(({ severity }) => severity !== 'note')
    .slice(0, FINDINGS_IN_HISTORY);
  const omitted = { ...readiness.omitted };
  for (const finding of readiness.findings) if (!findings.includes(finding)) omitted[finding.severity] += 1;
  return { ...readiness, findings, omitted };
}
