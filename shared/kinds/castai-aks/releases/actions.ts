/** Installing, upgrading, rolling back and removing releases. Helm only submits; the steps then poll. */
import * as z from 'zod';
import {
  again,
  done,
  failed,
  pending,
  SlipwayError,
  started,
  type Action,
  type CheckResult,
  type Progress,
  type StartResult,
} from '../../../sdk/core.ts';
import { assertChartExists, type Chart } from '../../../sdk/helm/helm.ts';
import { isUnfinished, lastDeployed, workloadsOf, type ReleaseHistory } from '../../../sdk/helm/history.ts';
import { awaitAll } from '../../../sdk/invocation.ts';
import { readiness, readWorkloads, type Workload } from '../../../sdk/kubernetes/workloads.ts';
import { findNamesake } from '../api/castai.ts';
import { findAccess, helm, kubernetes, readRelease } from '../api/kubernetes.ts';
import { immediate, unconfirmedAbsence } from '../ensure.ts';
import type { CastaiAks, Desired, Session, State, StepContext } from '../types.ts';
import { COMPONENTS, isAwaited, wantedComponents, type Component } from './catalogue.ts';
import { installedContent, lastGood, readHistories, type Histories } from './facts.ts';
import {
  isDeployed,
  pinnedVersion,
  renderInputFor,
  revisionToRestore,
  targetOf,
  type Target,
} from './target.ts';

/** Time to wait out an abandoned revision, and then for Kubernetes' own ten minutes to give a verdict. */
const RELEASE_SECONDS = 20 * 60;
/** Helm's own default timeout, and more than a step can last. Until then its process may be alive. */
const ABANDONED_AFTER_SECONDS = 300;
const RESTART_ANNOTATION = 'slipway/restarted-by';

const releaseGoal = z.object({ release: z.string() });
const releasesGoal = z.object({ releases: z.array(z.string()) });

function componentNamed(name: string): Component {
  const component = COMPONENTS.find((candidate) => candidate.name === name);
  if (!component) throw new SlipwayError('internal', `The castai-aks driver knows no release "${name}".`);
  return component;
}

/** Throws if a wanted release was installed by someone else, unless the spec says to take it over. */
export function assertMayTakeOver({ spec, state }: Desired, histories: Histories): void {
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

export const deploy = rollout(async (context, component) => {
  const inputs = await renderInputFor(context, component);
  const history = await readRelease(context, component);
  assertMayTakeOver(context, new Map([[component, history]]));
  if (!(component.name in context.state.releases) || history.length === 0)
    await saveStage(context, component.name, lastDeployed(history) ? 'installed' : 'installing');
  const obstacle = await clearUnfinished(context, component, history);
  if (obstacle) return obstacle;
  const target = targetOf(inputs, installedContent(component, history, context.state));
  if (!isDeployed(history, target)) await upgradeOrInstall(context, component, target);
  return started;
}, markInstalled);

async function markInstalled(session: Session, release: string): Promise<void> {
  if (session.state.releases[release] !== 'installed') await saveStage(session, release, 'installed');
}

export const uninstall = immediate(
  { goal: releaseGoal.extend({ isLeftover: z.boolean() }), deadlineSeconds: RELEASE_SECONDS },
  async (context, { release, isLeftover }) => {
    const component = componentNamed(release);
    const hasAks = (await findAccess(context)) !== undefined;
    const unconfirmed = await unconfirmedAbsence(context, 'The AKS cluster', hasAks);
    if (unconfirmed) return unconfirmed;
    // Whoever has registered the cluster since it stopped being ours now relies on its releases.
    const isOurs = hasAks && !(isLeftover && (await findNamesake(context)));
    const head = isOurs ? (await readRelease(context, component)).at(-1) : undefined;
    if (head) await helm(context).uninstall(component, { hooks: !isUnfinished(head) });
    return saveStage(context, release);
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
  whenReady?: (session: Session, release: string) => Promise<void>,
): Action<CastaiAks, z.infer<typeof releaseGoal>> {
  return {
    goal: releaseGoal,
    deadlineSeconds: RELEASE_SECONDS,
    start: (context, { release }) => start(context, componentNamed(release)),
    async check(context, { release }) {
      const result = await checkRelease(context, componentNamed(release));
      if (result.status === 'done') await whenReady?.(context, release);
      return result;
    },
  };
}

function upgradeOrInstall(context: StepContext, component: Component, target: Target): Promise<void> {
  const chart = chartOf(context, component, target.version);
  return helm(context).upgradeOrInstall(component, chart, target.values);
}

async function checkRelease(session: Session, component: Component): Promise<CheckResult> {
  const head = (await readRelease(session, component)).at(-1);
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

function saveStage(session: Session, release: string, stage?: State['releases'][string]): Promise<void> {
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

function chartOf({ connection }: Session, { chart }: Component, version: string | undefined): Chart {
  return { repository: connection.chart_repository, name: chart, version };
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
    if (good) checkpoints[component.name] = good;
  }
  await context.saveState({ checkpoints });
});

export const rollBack = rollout(async (context, component) => {
  const inputs = await renderInputFor(context, component);
  const history = await readRelease(context, component);
  const obstacle = await clearUnfinished(context, component, history);
  if (obstacle) return obstacle;

  const checkpoint = context.state.checkpoints[component.name];
  const revision = revisionToRestore(inputs, history, checkpoint);
  const good = lastDeployed(history);
  const target =
    revision ?? targetOf(inputs, good && { ...good, version: checkpoint?.version ?? good.version });
  if (isDeployed(history, target)) return started;
  if (revision) await helm(context).rollBack(component, revision.number);
  else await upgradeOrInstall(context, component, target);
  return started;
});
