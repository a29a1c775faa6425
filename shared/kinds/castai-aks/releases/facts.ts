import {
  historyOf,
  lastDeployed,
  readRecentRevisions,
  type ReleaseHistory,
  type Revision,
} from '../../../sdk/helm/history.ts';
import { awaitAll } from '../../../sdk/invocation.ts';
import { readiness, readWorkloads, type Workload } from '../../../sdk/kubernetes/workloads.ts';
import type { Cluster } from '../api/castai.ts';
import { findAccess, kubernetes, readRelease } from '../api/kubernetes.ts';
import type { Checkpoint, Desired, Session, State } from '../types.ts';
import { AGENT, COMPONENTS, NAMESPACE, OMNI, type Component, type Site } from './catalogue.ts';
import { observeOmni, type OmniFacts } from './omni.ts';
import { pinnedVersion, sameVersion, siteOf } from './target.ts';

export type Histories = ReadonlyMap<Component, ReleaseHistory>;

export interface ReleaseFacts {
  /** Absent when the AKS cluster is gone, and its releases with it. */
  readonly site?: Site;
  readonly histories: Histories;
  readonly workloads: readonly Workload[];
  readonly omni?: OmniFacts;
}

export async function observeReleases(session: Session, cluster: Cluster): Promise<ReleaseFacts> {
  if (!(await findAccess(session))) return { histories: new Map(), workloads: [] };
  const kube = await kubernetes(session);
  const [histories, ...workloads] = await awaitAll([
    readHistories(session),
    ...namespacesOf(session).map((namespace) => readWorkloads(kube, namespace)),
  ]);
  const site = await siteOf(session, cluster, histories.get(AGENT) ?? []);
  return {
    site,
    histories,
    workloads: workloads.flat(),
    omni: site.network && (await observeOmni(session, site)),
  };
}

export async function readHistories(session: Session): Promise<Histories> {
  const kube = await kubernetes(session);
  const lists = namespacesOf(session).map((namespace) => readRecentRevisions(kube, namespace));
  const revisions = (await awaitAll(lists)).flat();
  const entries = COMPONENTS.map(async (component): Promise<[Component, ReleaseHistory]> => {
    const recent = historyOf(revisions, component.name);
    const isEnough = recent.length === 0 || recent.at(-1)?.status === 'deployed';
    return [component, isEnough ? recent : await readRelease(session, component)];
  });
  return new Map(await awaitAll(entries));
}

/** What the release has, once it counts as installed. Until it has been ready, it is still being installed. */
export function installedContent(
  component: Component,
  history: ReleaseHistory | undefined,
  state: State,
): Revision | undefined {
  return state.releases[component.name] === 'installing' ? undefined : lastDeployed(history ?? []);
}

/** The cluster cannot be healthy without it: it is the agent, or it was installed and has been removed since. */
export function isMissing(component: Component, { histories }: ReleaseFacts, state: State): boolean {
  const isNeeded = component === AGENT || state.releases[component.name] === 'installed';
  return isNeeded && !installedContent(component, histories.get(component), state);
}

/**
 * Helm calls a revision deployed before its pods are up. So if an earlier upgrade was never committed and its
 * pods are not ready, the last good one is the revision that this upgrade found.
 */
export function lastGood(
  { spec, previous = spec, state }: Desired,
  component: Component,
  history: ReleaseHistory,
  workloads: readonly Workload[],
): Checkpoint | undefined {
  const deployed = lastDeployed(history);
  if (!deployed) return undefined;
  const earlier = state.checkpoints[component.name];
  const isOfUnfinishedUpgrade =
    earlier?.target !== undefined &&
    sameVersion(earlier.target, deployed.version) &&
    earlier.target !== pinnedVersion(component, previous) &&
    readiness(workloads).status !== 'done';
  const good = isOfUnfinishedUpgrade ? earlier : { revision: deployed.number, version: deployed.version };
  return { ...good, target: pinnedVersion(component, spec) };
}

function namespacesOf({ spec, state }: Session): string[] {
  return spec.install_omni || OMNI.name in state.releases ? [NAMESPACE, OMNI.namespace] : [NAMESPACE];
}
