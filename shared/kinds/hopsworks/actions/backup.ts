import * as z from 'zod';
import {
  digestOf,
  done,
  failed,
  pending,
  started,
  type Action,
  type ActionContext,
} from '../../../sdk/core.ts';
import type { Backup } from '../api/answers.ts';
import { HopsworksApi } from '../api/client.ts';
import { conditionOf, describeFailure, describeProgress, isAtRest } from '../condition.ts';
import { ownCluster } from '../staleness.ts';
import type { Hopsworks } from '../types.ts';
import { awaitEffect, HOURS, mustBe } from './converge.ts';

/**
 * The cluster is always asked first. While its pipeline flag holds, a new backup may read as not found, and a
 * finished one may still be followed by a restart.
 */
export const backUp: Action<Hopsworks, undefined> = {
  goal: z.undefined(),
  deadlineSeconds: 3 * HOURS,

  async start(context) {
    const cluster = await ownCluster(context);
    const condition = conditionOf(cluster);
    if (condition === 'busy') return pending(describeProgress(cluster));
    if (await findBackup(context, cluster.id)) return started;
    if (!isAtRest(condition)) return failed(describeFailure(cluster));
    if (condition !== 'running') return failed(mustBe(['running']));
    await context.send(() => new HopsworksApi(context).backUp(cluster.id, backupName(context)));
    return started;
  },

  async check(context) {
    const cluster = await ownCluster(context);
    const condition = conditionOf(cluster);
    if (condition === 'busy') return pending(describeProgress(cluster));
    if (!isAtRest(condition)) return failed(describeFailure(cluster));

    const backup = await findBackup(context, cluster.id);
    if (!backup) return awaitEffect(context, cluster);
    if (backup.state === 'failed') {
      return failed(`Hopsworks could not back the cluster up (${backup.stateMessage ?? 'no reason given'}).`);
    }
    if (backup.state !== 'succeed') return pending(`the backup is ${backup.state}`);
    await context.saveState({ backupId: backup.backupId });
    return done;
  },
};

/** The same for every attempt at one step, which is how a backup whose reply was lost is recognised. */
function backupName({ stepId }: ActionContext<Hopsworks>): string {
  return `slipway-${digestOf(stepId).slice(0, 12)}`;
}

async function findBackup(context: ActionContext<Hopsworks>, clusterId: string): Promise<Backup | undefined> {
  const backups = await new HopsworksApi(context).backups(clusterId);
  return backups.find((backup) => backup.backupName === backupName(context));
}
