/** Finds what stands in an upgrade's way, through the cluster's Kubernetes API. It only reads. */
import * as z from 'zod';
import { isoTime, type Clock } from '../../model/clock.ts';
import type { KubernetesApi, SpecObject } from '../../model/kubernetes.ts';
import type { Findings, Readiness } from '../../model/readiness.ts';
import { readJson } from '../../sdk/kubernetes/reading.ts';
import { findBudgetProblems } from './budgets.ts';
import { findConversionWebhooks, findUnavailableApiServices } from './extensions.ts';
import { Inventory } from './inventory.ts';
import { findKubeletSkew, findUnreadyNodes } from './nodes.ts';
import { findDrainNotes } from './notes.ts';
import { minorOf, noteUnknownReleases } from './removed/apis.ts';
import { findRemovedApiCalls } from './removed/calls.ts';
import { findRemovedApisInHelm } from './removed/helm.ts';
import { findRemovedApisInObjects } from './removed/objects.ts';
import { findRemovedApisInSpec } from './removed/spec.ts';
import { buildReport } from './report.ts';
import type { Rule, Scan } from './rule.ts';
import { Sources } from './sources.ts';
import { findBlockingWebhooks } from './webhooks.ts';

export interface ScanOptions {
  /** The final Kubernetes version. Undefined if the upgrade leaves Kubernetes on its version. */
  to: string | undefined;
  /** The first hop's version, if several minor versions are crossed one at a time. Kubelets are judged against it. */
  next?: string;
  /** False if no node is drained or restarted. Budgets and webhooks then block nothing. */
  drains: boolean;
  /** The objects in Slipway's own spec. They are scanned even if the API cannot be reached. */
  objects: readonly SpecObject[];
  /** What the kind has found by itself. */
  own?: Findings;
  /** The names of findings. */
  waived: readonly string[];
  clock: Clock;
  /** Once it fires, the scan returns, with what is left as not checked. */
  signal: AbortSignal;
  /** Applied to all text from the cluster or from an error, before it is shortened. */
  mask: (text: string) => string;
}

/** Those that can block come first, so that they are the first to be read. */
const RULES: readonly Rule[] = [
  findBudgetProblems,
  findBlockingWebhooks,
  findKubeletSkew,
  findRemovedApisInHelm,
  findRemovedApiCalls,
  findRemovedApisInObjects,
  findUnreadyNodes,
  findUnavailableApiServices,
  findConversionWebhooks,
  findDrainNotes,
];

const VERSION = { path: ['version'] };
const versionSchema = z.object({ gitVersion: z.string().regex(/^v?1\.\d+/) });

/** What cannot be read is returned as `notChecked`. It throws no `SlipwayError` that the API threw. */
export async function scanReadiness(api: KubernetesApi, options: ScanOptions): Promise<Readiness> {
  const { to, next = to, drains, objects, own, clock, signal } = options;
  const now = clock.now();
  const sources = new Sources(api, signal);
  const version = await sources.probe('the version', (each) => readJson(each, VERSION, versionSchema));
  const scan: Scan = {
    sources,
    inventory: new Inventory(sources),
    from: minorOf(version?.gitVersion),
    to: minorOf(to),
    next: to === undefined ? undefined : minorOf(next),
    drains,
    now,
  };
  noteUnknownReleases(scan);
  const inCluster = sources.isReachable ? await Promise.all(RULES.map((rule) => rule(scan))) : [];
  const problems = [...(own?.problems ?? []), ...findRemovedApisInSpec(objects, scan), ...inCluster.flat()];
  const notChecked = [...sources.notChecked(), ...(own?.notChecked ?? [])];
  const header = { checkedAt: isoTime(now), from: version?.gitVersion, to };
  return buildReport({ ...header, problems, notChecked }, options);
}
