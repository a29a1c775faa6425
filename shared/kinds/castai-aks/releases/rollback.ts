/** Preparing for an upgrade, and rolling back one that failed. */
import * as z from 'zod';
import { sameJson, started, valueAt, type ExistingInput, type Wanted } from '../../../sdk/core.ts';
import { assertChartExists } from '../../../sdk/helm/helm.ts';
import {
  lastDeployed,
  readHistory,
  wasDeployed,
  workloadsOf,
  type ReleaseHistory,
  type Revision,
} from '../../../sdk/helm/history.ts';
import { awaitAll } from '../../../sdk/invocation.ts';
import { readiness, type Workload } from '../../../sdk/kubernetes/workloads.ts';
import { helm, kubernetes } from '../api/kubernetes.ts';
import { immediate } from '../ensure.ts';
import type { Spec } from '../spec/spec.ts';
import type { State } from '../state.ts';
import type { CastaiAks, Session } from '../types.ts';
import { clearUnfinished, componentNamed, readOwnWorkloads, rollout, upgradeOrInstall } from './actions.ts';
import { belongsToCastai, wantedComponents, type Component } from './catalogue.ts';
import { readHistories } from './facts.ts';
import { renderInputFor } from './site.ts';
import { chartOf, isDeployed, pinnedVersion, sameVersion, targetOf, type RenderInput } from './target.ts';

type Checkpoint = State['checkpoints'][string];

const releasesGoal = z.object({ releases: z.array(z.string()) });

export async function assertChartsExist(session: Session, components: readonly Component[]): Promise<void> {
  const charts = components.map((component) =>
    chartOf(session, component, pinnedVersion(component, session.spec)),
  );
  await awaitAll(charts.map((chart) => assertChartExists(session, chart)));
}

export const findCharts = immediate({ goal: releasesGoal }, (context, { releases }) =>
  assertChartsExist(context, releases.map(componentNamed)),
);

export const noteRevisions = immediate({ goal: releasesGoal }, async (context, { releases }) => {
  const histories = await readHistories(context);
  const checkpoints: State['checkpoints'] = {};
  for (const component of releases.map(componentNamed)) {
    const workloads = await readOwnWorkloads(context, component);
    const good = lastGood(context, component, histories.get(component) ?? [], workloads);
    if (good) checkpoints[component.name] = { ...good, target: pinnedVersion(component, context.spec) };
  }
  await context.saveState({ checkpoints });
});

/** `previous`, with each version that it pins as that release runs. The checkpoints hold the others, and the values. */
export function runningSpec(input: ExistingInput<CastaiAks> & { readonly previous: Spec }): Spec {
  const { previous, observed } = input;
  const { histories, workloads } = observed.facts.helm;
  const versions = wantedComponents(previous).flatMap((component) => {
    if (pinnedVersion(component, previous) === undefined || belongsToCastai(component, previous)) return [];
    const history = histories.get(component) ?? [];
    const good = lastGood(input, component, history, workloadsOf(workloads, component.name));
    return good ? [[`${component.key}_version`, good.version] as const] : [];
  });
  return { ...previous, ...Object.fromEntries(versions) };
}

/**
 * Helm calls a revision deployed before its pods are up. So if an earlier upgrade was never committed and its
 * pods are not ready, the last good one is the revision that this upgrade found.
 */
function lastGood(
  { spec, previous = spec, state }: Wanted<CastaiAks>,
  component: Component,
  history: ReleaseHistory,
  workloads: readonly Workload[],
): Checkpoint | undefined {
  const deployed = lastDeployed(history);
  const earlier = state.checkpoints[component.name];
  const isOfUnfinishedUpgrade =
    deployed &&
    earlier?.target !== undefined &&
    sameVersion(earlier.target, deployed.version) &&
    earlier.target !== pinnedVersion(component, previous) &&
    readiness(workloads).status !== 'done';
  return isOfUnfinishedUpgrade
    ? earlier
    : deployed && { revision: deployed.number, version: deployed.version };
}

export const rollBack = rollout(async (context, component) => {
  const inputs = await renderInputFor(context, component);
  const history = await readHistory(await kubernetes(context), component);
  const obstacle = await clearUnfinished(context, component, history);
  if (obstacle) return obstacle;

  const checkpoint = context.state.checkpoints[component.name];
  const revision = revisionToRestore(component, inputs, history, checkpoint);
  const good = lastDeployed(history);
  const target =
    revision ??
    targetOf(component, inputs, good && { ...good, version: checkpoint?.version ?? good.version });
  if (isDeployed(history, target)) return started;
  if (revision) await helm(context).rollBack(component, revision.number);
  else await upgradeOrInstall(context, component, target);
  return started;
});

/**
 * The revision that the upgrade found. If that was left by an earlier try of the same upgrade, it is the newest
 * before it that fits the old spec. One that holds a token since replaced will not do.
 */
function revisionToRestore(
  component: Component,
  inputs: RenderInput,
  history: ReleaseHistory,
  checkpoint: Checkpoint | undefined,
): Revision | undefined {
  const { tokenAt } = component;
  const { spec, previous = spec, site } = inputs;
  const pinned = belongsToCastai(component, spec) ? undefined : pinnedVersion(component, spec);
  const candidates = history
    .filter((revision) => wasDeployed(revision) && revision.number <= (checkpoint?.revision ?? Infinity))
    .filter(({ version }) => sameVersion(pinned ?? checkpoint?.version, version))
    .filter(({ values }) => !tokenAt || valueAt(values, tokenAt) === site.token);
  const fits = (revision: Revision, aim: RenderInput): boolean =>
    sameJson(revision.values, targetOf(component, aim, revision).values);
  const found = candidates.find(({ number }) => number === checkpoint?.revision);
  const isOfFailedSpec = found && fits(found, { spec: previous, previous: spec, site });
  return found && !isOfFailedSpec ? found : candidates.findLast((revision) => fits(revision, inputs));
}
