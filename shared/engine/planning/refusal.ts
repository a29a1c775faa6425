/** Why a planned apply may not run. */
import { shorten } from '../../model/errors.ts';
import { sameJson } from '../../model/json.ts';
import type { ClusterRecord, RejectedUpgrade } from '../../store/records.ts';
import { guardRefusal, protectionRefusal, whyNotRepairable } from '../policy/guards.ts';
import { readOptionalManifest } from '../stored.ts';
import { upgradeTarget, type Application, type Planned } from './plan.ts';

const OUTCOMES: Record<NonNullable<RejectedUpgrade['outcome']>, string> = {
  'rolled-back': 'failed and was rolled back',
  'rolled-back-by-hand': 'was rolled back by hand',
  'needs-attention': 'was left unfinished',
};

export async function applyRefusal(application: Application, plan: Planned): Promise<string | undefined> {
  const { applied, request } = application;
  if (!applied) return undefined;
  const recreated = plan.changes.filter(({ effect }) => effect === 'replace' || effect === 'recreate');
  const guard =
    (request.repair ? whyNotRepairable(plan.steps, plan.changes) : undefined) ??
    guardRefusal(applied, plan.steps) ??
    (recreated.length > 0 ? protectionRefusal(applied) : undefined);
  if (guard !== undefined) return guard;

  if (recreated.length > 0 && !request.replace) {
    const what = plan.type === 'replace' ? 'the cluster' : 'a part of the cluster';
    const paths = shorten(recreated.map(({ path }) => path).join(', '), 1000);
    return `Changing ${paths} means deleting ${what} and creating it again. Pass --replace to allow that.`;
  }
  return plan.type === 'upgrade' && !request.retry ? repeatRefusal(application, plan) : undefined;
}

/** Refuses to repeat an upgrade that was rolled back or left unfinished, so that an unrelated merge cannot rerun it. */
async function repeatRefusal({ runtime, record }: Application, plan: Planned): Promise<string | undefined> {
  const { name, lastOperation } = record;
  const rejected = record.rejectedUpgrade ?? unfinishedUpgrade(record);
  if (!rejected) return undefined;
  const { operation, target, to, outcome = 'rolled-back' } = rejected;
  const tried = await readOptionalManifest(runtime, name, to);
  const { spec } = plan.desired;
  const leadsThere = tried && sameJson(plan.poll?.session.driver.upgrade?.specAfter(spec, tried.spec), spec);
  if (!leadsThere && target !== upgradeTarget(plan.changes)) return undefined;

  const canRetry = operation === lastOperation && outcome !== 'rolled-back-by-hand';
  return (
    `This upgrade ${OUTCOMES[outcome]}${operation && ` in operation ${operation}`}. ` +
    `To try it again, run ${canRetry ? `\`slipway retry ${name}\` or ` : ''}\`slipway apply --retry\`.`
  );
}

/** For records from releases that did not store `rejectedUpgrade`. */
function unfinishedUpgrade({ state, lastUpgrade }: ClusterRecord): RejectedUpgrade | undefined {
  if (state !== 'needs-attention' || !lastUpgrade) return undefined;
  return { operation: '', to: lastUpgrade.to, outcome: 'needs-attention' };
}
