/** Before the control plane moves: fresh insights, and no error among them. */
import * as z from 'zod';
import { done, failed, SlipwayError, type ActionContext } from '../../../sdk/core.ts';
import { missing, underWay } from '../../../sdk/ensure.ts';
import { Refusal } from '../../../sdk/rejections.ts';
import { call } from '../api/client.ts';
import {
  describeInsight,
  isAboutAddons,
  isError,
  notPassing,
  REFRESH_WAIVER,
  waiverOf,
} from '../insights.ts';
import { clusterName, readerOf } from '../ownership.ts';
import type { Eks } from '../types.ts';
import { ensure } from './sending.ts';

const WITHOUT_REFRESH = `To go by the insights as they are, pass --waive ${REFRESH_WAIVER}.`;

function isWaived({ flags }: ActionContext<Eks>, name: string): boolean {
  return flags.waive?.includes(name) ?? false;
}

export const refreshInsights = ensure<undefined, number | undefined>({
  afterLag: 'resend',
  async poll(context) {
    if (isWaived(context, REFRESH_WAIVER)) return done;
    const { status, message, startedAt } = (await readerOf(context).lastRefresh()) ?? {};
    const { refresh } = context.state;
    const isNew =
      refresh?.step === context.stepId && startedAt !== undefined && startedAt !== refresh.notStartedAt;
    if (status === 'IN_PROGRESS') {
      // One that someone else has just started is as good.
      if (refresh?.step !== context.stepId) await context.saveState({ refresh: { step: context.stepId } });
      return underWay('EKS is refreshing the insights.');
    }
    if (!isNew) return missing('fresh insights', startedAt);
    return status === 'COMPLETED'
      ? done
      : failed(`EKS could not refresh the insights (${message || status}). ${WITHOUT_REFRESH}`);
  },
  async send(context, _goal, notStartedAt) {
    // A poll that found nothing may have been wrong, and the last refresh would then pass for this one.
    const last = notStartedAt ?? (await readerOf(context).lastRefresh())?.startedAt;
    await context.saveState({ refresh: { step: context.stepId, notStartedAt: last } });
    // It changes nothing in the cluster, so it is outside `context.send`, and a refusal after it needs no rollback.
    const request = { action: 'StartInsightsRefresh', input: { clusterName: clusterName(context) } } as const;
    await call(context, request, z.object({ status: z.string() })).catch((error: unknown) => {
      throw error instanceof Refusal ? new Refusal(`${error.message} ${WITHOUT_REFRESH}`, error) : error;
    });
  },
  // Someone else has started one since the poll.
  retryOn: (error) => error instanceof Refusal && (error.status === 409 || /in progress/i.test(error.reason)),
});

export const enforceInsights = ensure({
  goal: z.object({ version: z.string(), exceptAddons: z.boolean().optional() }),
  async poll(context, { version, exceptAddons }) {
    const errors = notPassing(await readerOf(context).insights('UPGRADE_READINESS'), version)
      .filter((insight) => isError(insight) && !isWaived(context, waiverOf(insight)))
      .filter((insight) => !(exceptAddons && isAboutAddons(insight)));
    if (errors.length === 0) return done;
    // A retry inherits no waiver.
    const waivers = [...new Set([...(context.flags.waive ?? []), ...errors.map(waiverOf)])];
    throw new SlipwayError(
      'refused',
      `The upgrade is refused, as EKS's insights have errors. ${errors.map(describeInsight).join(' ')} ` +
        `To upgrade all the same, run \`slipway retry ${context.name} ${waivers.map((name) => `--waive ${name}`).join(' ')}\`.`,
    );
  },
});
