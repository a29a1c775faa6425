/** Installing, upgrading and removing one release. Helm only submits; the waiting is done by looking. */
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
} from '../../../sdk/core.ts';
import { unconfirmedAbsence } from '../absence.ts';
import * as helm from '../api/helm.ts';
import { findAccess } from '../api/kubeconfig.ts';
import { kube } from '../api/kubernetes.ts';
import { accepted } from '../api/rest.ts';
import { findNamesake } from '../cluster/registration.ts';
import type { Starting } from '../ensuring.ts';
import type { State } from '../state.ts';
import type { CastaiAks, Session } from '../types.ts';
import { COMPONENTS, isAwaited, type Component } from './catalogue.ts';
import { installedContent } from './facts.ts';
import { isUnfinished, lastDeployed, readHistory, type History } from './history.ts';
import { siteFor } from './site.ts';
import { meets, targetOf } from './target.ts';
import { readiness, readWorkloads, workloadsOf, type Workload } from './workloads.ts';

/** Time to wait out an abandoned revision, and then for Kubernetes' own ten minutes to give a verdict. */
export const RELEASE_SECONDS = 20 * 60;
/** Helm's own default timeout, and more than a step can last. Until then its process may be alive. */
const ABANDONED_AFTER_SECONDS = 300;
const RESTART_ANNOTATION = 'slipway/restarted-by';

export const releaseGoal = z.object({ release: z.string() });
export type ReleaseGoal = z.infer<typeof releaseGoal>;

export function componentNamed(name: string): Component {
  const component = COMPONENTS.find((candidate) => candidate.name === name);
  if (!component) throw new SlipwayError('internal', `The castai-aks driver knows no release "${name}".`);
  return component;
}

export function releasesTaken(components: readonly Component[]): SlipwayError {
  return new SlipwayError(
    'refused',
    `The cluster already has Helm releases that Slipway did not install: ${components.map(({ name }) => name).join(', ')}. ` +
      'Set overwrite_existing_helm_releases: true to take them over, or uninstall them.',
  );
}

export const deploy: Action<CastaiAks, ReleaseGoal> = {
  goal: releaseGoal,
  deadlineSeconds: RELEASE_SECONDS,
  async start(context, { release }) {
    const component = componentNamed(release);
    const { spec, previous } = context;
    const site = await siteFor(context, component);
    const history = await readHistory(context, component);
    await claim(context, component, history);
    const obstacle = await clearUnfinished(context, component, history);
    if (obstacle) return obstacle;

    const target = targetOf(
      component,
      { spec, previous, site },
      installedContent(component, history, context.state),
    );
    const head = history.at(-1);
    if (head?.status !== 'deployed' || !meets(head, target)) {
      await helm.upgradeOrInstall(context, component, target.version, target.values);
    }
    return started;
  },
  async check(context, { release }) {
    const result = await checkRelease(context, componentNamed(release));
    if (result.status === 'done' && context.state.releases[release] !== 'installed')
      await note(context, release, 'installed');
    return result;
  },
};

export const uninstall: Action<CastaiAks, ReleaseGoal & { isLeftover: boolean }> = {
  goal: releaseGoal.extend({ isLeftover: z.boolean() }),
  deadlineSeconds: RELEASE_SECONDS,
  async start(context, { release, isLeftover }) {
    const component = componentNamed(release);
    const hasAks = (await findAccess(context)) !== undefined;
    const doubt = await unconfirmedAbsence(context, 'The AKS cluster', hasAks);
    if (doubt) return doubt;
    // Whoever has registered the cluster since it stopped being ours now relies on its releases.
    const isOurs = hasAks && !(isLeftover && (await findNamesake(context)));
    const head = isOurs ? (await readHistory(context, component)).at(-1) : undefined;
    if (head) await helm.uninstall(context, component, { hooks: !isUnfinished(head) });
    await note(context, release, undefined);
    return done;
  },
  check: async () => done,
};

/** Makes pods read a Secret again. */
export const restart: Action<CastaiAks, ReleaseGoal> = {
  goal: releaseGoal,
  deadlineSeconds: RELEASE_SECONDS,
  async start(context, { release }) {
    const body = {
      spec: { template: { metadata: { annotations: { [RESTART_ANNOTATION]: context.stepId } } } },
    };
    for (const { path, spec } of await readOwnWorkloads(context, componentNamed(release))) {
      if (spec.template.metadata.annotations[RESTART_ANNOTATION] === context.stepId) continue;
      await context.send(() => kube(context, { method: 'PATCH', path, body }, accepted));
    }
    return started;
  },
  check: (context, { release }) => checkRelease(context, componentNamed(release)),
};

export async function checkRelease(session: Session, component: Component): Promise<CheckResult> {
  const head = (await readHistory(session, component)).at(-1);
  if (!head || isUnfinished(head)) return again(`Release ${component.name} is ${head?.status ?? 'missing'}.`);
  if (head.status !== 'deployed')
    return failed(`Release ${component.name} is ${head.status}: ${head.description}`);
  return isAwaited(component, session.spec) ? readiness(await readOwnWorkloads(session, component)) : done;
}

/**
 * A Helm that dies leaves its revision pending, and no Helm will upgrade the release after that. Answers
 * undefined when the way is clear, and otherwise has `start` look again.
 */
export async function clearUnfinished(
  context: Starting,
  component: Component,
  history: History,
): Promise<Progress | undefined> {
  const head = history.at(-1);
  if (!head || !isUnfinished(head)) return undefined;
  if (context.clock.secondsSince(head.begunAt) < ABANDONED_AFTER_SECONDS) {
    return pending(
      `Release ${component.name} is ${head.status}. If nothing finishes that, it will be undone.`,
    );
  }
  const good = head.status === 'uninstalling' ? undefined : lastDeployed(history);
  if (good) await helm.rollBack(context, component, good.number);
  else await helm.uninstall(context, component, { hooks: false });
  return pending(`Release ${component.name} had been left ${head.status}, which is now undone.`);
}

async function claim(session: Session, component: Component, history: History): Promise<void> {
  const isOurs = component.name in session.state.releases;
  if (!isOurs && history.length > 0 && !session.spec.overwrite_existing_helm_releases)
    throw releasesTaken([component]);
  if (!isOurs || history.length === 0)
    await note(session, component.name, lastDeployed(history) ? 'installed' : 'installing');
}

function note(
  session: Session,
  release: string,
  stage: State['releases'][string] | undefined,
): Promise<void> {
  const { [release]: _before, ...others } = session.state.releases;
  return session.saveState({ releases: stage ? { ...others, [release]: stage } : others });
}

export async function readOwnWorkloads(
  session: Session,
  { name, namespace }: Component,
): Promise<Workload[]> {
  return workloadsOf(await readWorkloads(session, namespace), name);
}
