import { digestOf, done, failed, pending, type ActionContext, type Progress } from '../../../sdk/core.ts';
import { missing, underWay } from '../../../sdk/ensure.ts';
import { HopsworksApi } from '../api/client.ts';
import type { Backup, Cluster } from '../api/responses.ts';
import { conditionOf, describeFailure, describeProgress, isAtRest } from '../condition.ts';
import { ownCluster } from '../staleness.ts';
import type { Hopsworks } from '../types.ts';
import { ensure, HOURS, mustBe, notCarriedOut } from './converge.ts';

/**
 * The cluster is always read first. While its pipeline flag is set, a new backup may read as not found, and a
 * finished one may still be followed by a restart.
 */
export const backUp = ensure<undefined, Cluster>({
  deadlineSeconds: 3 * HOURS,
  async poll(context, _goal, { hasStarted }) {
    const cluster = await ownCluster(context);
    const condition = conditionOf(cluster);
    if (condition === 'busy') return pending(describeProgress(cluster));
    if (!isAtRest(condition)) return failed(describeFailure(cluster));

    const backups = await new HopsworksApi(context).backups(cluster.id);
    const backup = backups.find((each) => each.backupName === backupName(context));
    if (backup) return hasStarted ? progressOf(context, backup) : underWay('backing up');
    return hasStarted || condition === 'running'
      ? missing('the backup', cluster)
      : failed(mustBe(['running']));
  },
  send: (context, _goal, { id }) =>
    context.send(() => new HopsworksApi(context).backUp(id, backupName(context))),
  afterLag: notCarriedOut,
});

async function progressOf(context: ActionContext<Hopsworks>, backup: Backup): Promise<Progress> {
  const { state, stateMessage = 'no reason given', backupId } = backup;
  if (state === 'failed') return failed(`Hopsworks could not back the cluster up (${stateMessage}).`);
  if (state !== 'succeed') return pending(`the backup is ${state}`);
  await context.saveState({ backupId });
  return done;
}

/** The same for every attempt at one step, which is how a backup whose response was lost is recognised. */
function backupName({ stepId }: ActionContext<Hopsworks>): string {
  return `slipway-${digestOf(stepId).slice(0, 12)}`;
}
