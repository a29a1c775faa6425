/** Installing, upgrading, rolling back and removing releases. Helm only submits; the steps then poll. */
import * as z from 'zod';
import {
  again,
  done,
  failed,
  pending,
  sameJson,
  SlipwayError,
  started,
  valueAt,
  type Action,
  type CheckResult,
  type ExistingInput,
  type Progress,
  type StartResult,
  type Wanted,
} from '../../../sdk/core.ts';
import { assertChartExists } from '../../../sdk/helm/helm.ts';
import {
  isUnfinished,
  lastDeployed,
  readHistory,
  wasDeployed,
  workloadsOf,
  type ReleaseHistory,
  type Revision,
} from '../../../sdk/helm/history.ts';
import { awaitAll } from '../../../sdk/invocation.ts';
import { readiness, readWorkloads, type Workload } from '../../../sdk/kubernetes/workloads.ts';
import { findAccess, helm, kubernetes } from '../api/kubernetes.ts';
import { findNamesake } from '../cluster/registration.ts';
import { immediate, unconfirmedAbsence } from '../ensure.ts';
import type { CastaiAks, Session, Spec, State, StepContext } from '../types.ts';
import { belongsToCastai, COMPONENTS, isAwaited, wantedComponents, type Component } from './catalogue.ts';
import { installedContent, readHistories, type Histories } from './facts.ts';
import {
  chartOf,
  isDeployed,
  pinnedVersion,
  renderInputFor,
  sameVersion,
  targetOf,
  type RenderInput,
  type Target,
} from './target.ts';

/** Time to wait out an abandoned revision, and then for Kubernetes' own ten minutes to give a verdict. */
const RELEASE_SECONDS = 20 * 60;
/** Helm's own default timeout, and more than a step can last. Until then its process may be alive. */
const ABANDONED_AFTER_SECONDS = 300;
const RESTART_ANNOTATION = 'slipway/restarted-by';

const releaseGoal = z.object({ release: z.string() });
const releasesGoal = z.object({ releases: z.array(z.string()) });
type Checkpoint = State['checkpoints'][string];
type ReleaseGoal = z.infer<typeof releaseGoal>;

function componentNamed(name: string): Component {
  const component = COMPONENTS.find((candidate) => candidate.name === name);
  if (!component) throw new SlipwayError('internal', `The castai-aks driver knows no release "${name}".`);
  return component;
}

/** Throws if a wanted release was installed by someone else, unless the spec says to take it over. */
export function assertMayTakeOver({ spec, state }: Wanted<CastaiAks>, histories: Histories): void {
  const foreign = wantedComponents(spec).filter(
    (component) => histories.get(component)?.length && !(component.name in state.releases),
  );
  if (foreign.length === 0 || spec.overwrite_existing_helm_releases) return;
  throw new SlipwayError(
    'refused',
    `The cluster already has Helm releases that Slipway did not install: ${foreign.map(({ name }) => name).join(', ')}. ` +
      'Set overwrite_existing_helm_releases: true to take them over, or uninstall them.',
  );
}

export const deploy: Action<CastaiAks, ReleaseGoal> = {
  ...rollout(async (context, component) => {
    const inputs = await renderInputFor(context, component);
    const history = await readHistory(await kubernetes(context), component);
    await claim(context, component, history);
    const obstacle = await clearUnfinished(context, component, history);
    if (obstacle) return obstacle;
    const target = targetOf(component, inputs, installedContent(component, history, context.state));
    if (!isDeployed(history, target)) await upgradeOrInstall(context, component, target);
    return started;
  }),
  async check(context, { release }) {
    const result = await checkRelease(context, componentNamed(release));
    if (result.status === 'done' && context.state.releases[release] !== 'installed')
      await saveStage(context, release, 'installed');
    return result;
  },
};

export const uninstall = immediate(
  { goal: releaseGoal.extend({ isLeftover: z.boolean() }), deadlineSeconds: RELEASE_SECONDS },
  async (context, { release, isLeftover }) => {
    const component = componentNamed(release);
    const hasAks = (await findAccess(context)) !== undefined;
    const unconfirmed = await unconfirmedAbsence(context, 'The AKS cluster', hasAks);
    if (unconfirmed) return unconfirmed;
    // Whoever has registered the cluster since it stopped being ours now relies on its releases.
    const isOurs = hasAks && !(isLeftover && (await findNamesake(context)));
    const head = isOurs ? (await readHistory(await kubernetes(context), component)).at(-1) : undefined;
    if (head) await helm(context).uninstall(component, { hooks: !isUnfinished(head) });
    return saveStage(context, release, undefined);
  },
);

/** Makes pods read a Secret again. */
export const restart = rollout(async (context, component) => {
  const kube = await kubernetes(context);
  const metadata = { annotations: { [RESTART_ANNOTATION]: context.stepId } };
  for (const { path, spec } of await readOwnWorkloads(context, component)) {
    if (spec.template.metadata.annotations[RESTART_ANNOTATION] === context.stepId) continue;
    await context.send(() => kube.patch(path, { spec: { template: { metadata } } }));
  }
  return started;
});

/** An action that changes one release, and then waits for its pods. */
function rollout(
  start: (context: StepContext, component: Component) => Promise<StartResult>,
): Action<CastaiAks, ReleaseGoal> {
  return {
    goal: releaseGoal,
    deadlineSeconds: RELEASE_SECONDS,
    start: (context, { release }) => start(context, componentNamed(release)),
    check: (context, { release }) => checkRelease(context, componentNamed(release)),
  };
}

function upgradeOrInstall(context: StepContext, component: Component, target: Target): Promise<void> {
  const chart = chartOf(context, component, target.version);
  return helm(context).upgradeOrInstall(component, chart, target.values);
}

async function checkRelease(session: Session, component: Component): Promise<CheckResult> {
  const head = (await readHistory(await kubernetes(session), component)).at(-1);
  if (!head || isUnfinished(head)) return again(`Release ${component.name} is ${head?.status ?? 'missing'}.`);
  if (head.status !== 'deployed')
    return failed(`Release ${component.name} is ${head.status}: ${head.description}`);
  return isAwaited(component, session.spec) ? readiness(await readOwnWorkloads(session, component)) : done;
}

/**
 * A Helm that dies leaves its revision pending, and no Helm will upgrade the release after that. Returns
 * undefined if no revision is unfinished, and otherwise `pending`.
 */
async function clearUnfinished(
  context: StepContext,
  component: Component,
  history: ReleaseHistory,
): Promise<Progress | undefined> {
  const head = history.at(-1);
  if (!head || !isUnfinished(head)) return undefined;
  if (context.clock.secondsSince(head.begunAt) < ABANDONED_AFTER_SECONDS) {
    return pending(
      `Release ${component.name} is ${head.status}. If nothing finishes that, it will be undone.`,
    );
  }
  const good = head.status === 'uninstalling' ? undefined : lastDeployed(history);
  if (good) await helm(context).rollBack(component, good.number);
  else await helm(context).uninstall(component, { hooks: false });
  return pending(`Release ${component.name} had been left ${head.status}, which is now undone.`);
}

async function claim(session: Session, component: Component, history: ReleaseHistory): Promise<void> {
  assertMayTakeOver(session, new Map([[component, history]]));
  if (!(component.name in session.state.releases) || history.length === 0)
    await saveStage(session, component.name, lastDeployed(history) ? 'installed' : 'installing');
}

function saveStage(
  session: Session,
  release: string,
  stage: State['releases'][string] | undefined,
): Promise<void> {
  const { [release]: _before, ...others } = session.state.releases;
  return session.saveState({ releases: stage ? { ...others, [release]: stage } : others });
}

async function readOwnWorkloads(session: Session, { name, namespace }: Component): Promise<Workload[]> {
  return workloadsOf(await readWorkloads(await kubernetes(session), namespace), name);
}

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
