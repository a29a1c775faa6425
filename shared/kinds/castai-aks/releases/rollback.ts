/** Before an upgrade, and after one that failed. */
import * as z from 'zod';
import {
  sameJson,
  started,
  valueAt,
  type Action,
  type ExistingInput,
  type Wanted,
} from '../../../sdk/core.ts';
import * as helm from '../api/helm.ts';
import { atOnce } from '../ensuring.ts';
import type { State } from '../state.ts';
import { together } from '../session.ts';
import type { Spec } from '../spec/spec.ts';
import type { CastaiAks } from '../types.ts';
import {
  checkRelease,
  clearUnfinished,
  componentNamed,
  readOwnWorkloads,
  releaseGoal,
  RELEASE_SECONDS,
  type ReleaseGoal,
} from './actions.ts';
import { belongsToCastai, wantedComponents, type Component } from './catalogue.ts';
import { readHistories } from './facts.ts';
import { lastDeployed, readHistory, wasDeployed, type History, type Revision } from './history.ts';
import { siteFor } from './site.ts';
import { meets, pinnedVersion, sameVersion, targetOf, type Setting } from './target.ts';
import { readiness, workloadsOf, type Workload } from './workloads.ts';

type Checkpoint = State['checkpoints'][string];

const releasesGoal = z.object({ releases: z.array(z.string()) });

export const findCharts = atOnce(releasesGoal, async (context, { releases }) => {
  const components = releases.map(componentNamed);
  await together(
    components.map((component) =>
      helm.assertChartExists(context, component, pinnedVersion(component, context.spec)),
    ),
  );
});

export const noteRevisions = atOnce(releasesGoal, async (context, { releases }) => {
  const histories = await readHistories(context);
  const checkpoints: State['checkpoints'] = {};
  for (const component of releases.map(componentNamed)) {
    const workloads = await readOwnWorkloads(context, component);
    const whole = lastWhole(context, component, histories.get(component) ?? [], workloads);
    if (whole) checkpoints[component.name] = { ...whole, target: pinnedVersion(component, context.spec) };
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
    const whole = lastWhole(input, component, history, workloadsOf(workloads, component.name));
    return whole ? [[`${component.key}_version`, whole.version] as const] : [];
  });
  return { ...previous, ...Object.fromEntries(versions) };
}

/**
 * Helm calls a revision deployed before its pods are up. So if an earlier upgrade was never committed and its
 * pods are not ready, what last ran whole is the revision that this upgrade found.
 */
function lastWhole(
  { spec, previous = spec, state }: Wanted<CastaiAks>,
  component: Component,
  history: History,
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

export const rollBack: Action<CastaiAks, ReleaseGoal> = {
  goal: releaseGoal,
  deadlineSeconds: RELEASE_SECONDS,
  async start(context, { release }) {
    const component = componentNamed(release);
    const setting = {
      spec: context.spec,
      previous: context.previous,
      site: await siteFor(context, component),
    };
    const history = await readHistory(context, component);
    const obstacle = await clearUnfinished(context, component, history);
    if (obstacle) return obstacle;

    const checkpoint = context.state.checkpoints[release];
    const revision = revisionToRestore(component, setting, history, checkpoint);
    const good = lastDeployed(history);
    const target =
      revision ??
      targetOf(component, setting, good && { ...good, version: checkpoint?.version ?? good.version });
    const head = history.at(-1);
    if (head?.status === 'deployed' && meets(head, target)) return started;
    if (revision) await helm.rollBack(context, component, revision.number);
    else await helm.upgradeOrInstall(context, component, target.version, target.values);
    return started;
  },
  check: (context, { release }) => checkRelease(context, componentNamed(release)),
};

/**
 * The revision that the upgrade found. If that was left by an earlier try of the same upgrade, it is the newest
 * before it that fits the old spec. One that holds a token since replaced will not do.
 */
function revisionToRestore(
  component: Component,
  setting: Setting,
  history: History,
  checkpoint: Checkpoint | undefined,
): Revision | undefined {
  const { tokenAt } = component;
  const { spec, previous = spec, site } = setting;
  const pinned = belongsToCastai(component, spec) ? undefined : pinnedVersion(component, spec);
  const candidates = history
    .filter((revision) => wasDeployed(revision) && revision.number <= (checkpoint?.revision ?? Infinity))
    .filter(({ version }) => sameVersion(pinned ?? checkpoint?.version, version))
    .filter(({ values }) => !tokenAt || valueAt(values, tokenAt) === site.token);
  const fits = (revision: Revision, aim: Setting): boolean =>
    sameJson(revision.values, targetOf(component, aim, revision).values);
  const found = candidates.find(({ number }) => number === checkpoint?.revision);
  const isOfFailedSpec = found && fits(found, { spec: previous, previous: spec, site });
  return found && !isOfFailedSpec ? found : candidates.findLast((revision) => fits(revision, setting));
}
