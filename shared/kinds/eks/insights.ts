/** EKS's upgrade insights. EKS does not enforce them, so Slipway does. */
import { isoTime, type Problem } from '../../sdk/core.ts';
import type { Insight } from './api/schemas.ts';
import { minorOf } from './versions.ts';

/** What `--waive` takes to go on with the insights as they are, if EKS cannot refresh them. */
export const REFRESH_WAIVER = 'insights/refresh';

/** What `--waive` takes, such as `insight/kubelet-version-skew`. */
export function waiverOf({ name }: Insight): string {
  const words = name.toLowerCase().match(/[a-z0-9]+(\.[0-9]+)*/g) ?? [];
  return `insight/${words.join('-').slice(0, 150)}`;
}

/** Those that do not pass, and concern a version on the way to `to`. */
export function notPassing(insights: readonly Insight[], to: string): Insight[] {
  return insights.filter(
    ({ kubernetesVersion = to, insightStatus }) =>
      insightStatus.status !== 'PASSING' && !(minorOf(kubernetesVersion) > minorOf(to)),
  );
}

export function isError({ insightStatus }: Insight): boolean {
  return insightStatus.status === 'ERROR';
}

export function isAboutAddons({ name }: Insight): boolean {
  return /add-on version|kube-proxy/i.test(name);
}

export function describeInsight({ name, insightStatus: { status, reason } }: Insight): string {
  return `"${name}" is ${status}${reason === '' ? '' : `: ${reason.replace(/\.$/, '')}`}.`;
}

/** An insight may be a day old. An upgrade refreshes it, so before one an error is only a warning of what is to come. */
export function problemOf(insight: Insight, { willRefresh }: { willRefresh: boolean }): Problem {
  const { lastRefreshTime: at } = insight;
  const waiver = waiverOf(insight);
  return {
    name: waiver.split('/'),
    severity: isError(insight) && !willRefresh && !isAboutAddons(insight) ? 'block' : 'warn',
    object: 'EKS upgrade insight',
    evidence: `${describeInsight(insight)}${at === undefined ? '' : ` EKS last refreshed it at ${isoTime(at)}.`}`,
    advice: isError(insight)
      ? `An upgrade first ${isAboutAddons(insight) ? 'moves the add-ons that it can, and ' : ''}refreshes the insights, and stops if this is still an error. Fix it, or pass --waive ${waiver}.`
      : "See the cluster's upgrade insights in the EKS console. It does not stop an upgrade.",
  };
}
