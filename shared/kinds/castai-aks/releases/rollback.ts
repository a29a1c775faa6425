/** Before an upgrade, and after one that failed. */
import * as z from 'zod';
import { started, type Action } from '../../../model/driver.ts';
import { sameJson, valueAt } from '../../../model/json.ts';
import * as helm from '../api/helm.ts';
import { atOnce } from '../ensuring.ts';
import type { Memory } from '../memory.ts';
import { together } from '../session.ts';
import type { CastaiAks } from '../types.ts';
import {
  checkRelease,
  clearUnfinished,
  componentNamed,
  releaseGoal,
  RELEASE_SECONDS,
  type ReleaseGoal,
} from './actions.ts';
import { belongsToCastai, type Component } from './catalogue.ts';
import { readHistories } from './facts.ts';
import { lastDeployed, readHistory, wasDeployed, type History, type Revision } from './history.ts';
import { siteFor } from './site.ts';
import { meets, pinnedVersion, sameVersion, targetOf, type Setting } from './target.ts';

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
  const checkpoints = releases.flatMap((release) => {
    const good = lastDeployed(histories.get(componentNamed(release)) ?? []);
    return good ? [[release, { revision: good.number, version: good.version }] as const] : [];
  });
  await context.remember({ checkpoints: Object.fromEntries(checkpoints) });
});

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

    const checkpoint = context.memory.checkpoints[release];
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
  checkpoint: Memory['checkpoints'][string] | undefined,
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
