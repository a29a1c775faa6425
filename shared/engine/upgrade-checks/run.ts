/** Runs checks once, side by side. Whatever keeps one from running makes it unknown. */
import { alarmsNamed } from '../../model/check-targets.ts';
import type { Check, CheckStage } from '../../model/checks.ts';
import { describeViolation, shorten, SlipwayError } from '../../model/errors.ts';
import { mapStrings } from '../../model/json.ts';
import type { DriverSession } from '../drivers/session.ts';
import { orError } from '../errors.ts';
import type { Runtime } from '../runtime.ts';
import type { AppliedCheck } from './applicable.ts';
import { probeAlarm, probeFunction } from './probes/aws.ts';
import { probeHttp } from './probes/http.ts';
import { unknown, type Reading } from './probes/probe.ts';
import { probePrometheus } from './probes/prometheus.ts';
import { probeWorkloads } from './probes/workloads.ts';
import { headersOf, whyNotAllowed } from './targets.ts';

/** Its texts are masked. */
export interface CheckRun extends Reading {
  readonly check: AppliedCheck;
  readonly at: number;
}

/** What a `lambda` check's function is told, beside the cluster's and the check's names. */
export interface Occasion {
  readonly stage: CheckStage | 'rollout';
  readonly operation: string | undefined;
}

const VALUE_LIMIT = 300;

export function runChecks(
  runtime: Runtime,
  session: DriverSession,
  checks: readonly AppliedCheck[],
  occasion: Occasion,
): Promise<CheckRun[]> {
  const { masking } = session;
  const runs = checks.map(async (check): Promise<CheckRun> => {
    const found = await orError(session.call(() => probe(runtime, session, check, occasion)));
    const { verdict, value, detail } = found instanceof SlipwayError ? unknown(found.message) : found;
    const whole = masking.redact(value);
    const more = [whole.length > VALUE_LIMIT && whole, detail && masking.redact(detail)].filter(Boolean);
    const at = runtime.clock.now();
    return { check, at, verdict, value: shorten(whole, VALUE_LIMIT), detail: more.join('\n') || undefined };
  });
  return Promise.all(runs);
}

async function probe(
  runtime: Runtime,
  session: DriverSession,
  check: Check,
  occasion: Occasion,
): Promise<Reading> {
  const { context, driver, allowance, masking } = session;
  const { signal } = context;
  const violation = whyNotAllowed(check, allowance);
  if (violation) return unknown(describeViolation(violation));

  // A secret that was read from a file ends in a line break.
  const headers = mapStrings(masking.fill(headersOf(check)), (value) => value.trim());
  if (Object.values(headers).some((value) => /[^\x20-\x7e]/.test(value)))
    return unknown('a secret in its headers is not one line of printable ASCII');

  const { http, prometheus, workloads, cloudwatch_alarm: alarm, lambda } = check;
  if (http) return probeHttp(http, { headers, signal });
  if (prometheus) return probePrometheus(prometheus, { headers, signal });
  if (alarm) {
    const [arn = ''] = alarmsNamed(allowance.checkTargets ?? [], alarm.name, alarm.region);
    return probeAlarm(await runtime.checkServices(), arn, signal);
  }
  if (lambda) {
    const event = { cluster: context.name, check: check.name, ...occasion };
    return probeFunction(await runtime.checkServices(), lambda.function_arn, event, signal);
  }
  if (!workloads || !driver.kubernetes) return unknown('this kind cannot reach a Kubernetes API');
  return driver.kubernetes.withApi(context, (api) => probeWorkloads(workloads, api));
}
