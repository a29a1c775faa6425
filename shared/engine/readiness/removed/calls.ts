/** Requests for a removed API that the server has counted. This finds the clients that leave no object behind. */
import { unreadable } from '../../../model/errors.ts';
import type { KubernetesApi } from '../../../model/kubernetes.ts';
import { count } from '../../../model/words.ts';
import { readText } from '../../../sdk/kubernetes/reading.ts';
import { groupBy, type Problem, type Scan } from '../rule.ts';
import { crosses, minorOf } from './apis.ts';

const REQUESTS = 'apiserver_request_total';
const DEPRECATED = 'apiserver_requested_deprecated_apis';
const READS = ['GET', 'LIST', 'WATCH'];

interface Sample {
  readonly labels: Readonly<Record<string, string | undefined>>;
  readonly value: number;
}

export async function findRemovedApiCalls(scan: Scan): Promise<Problem[]> {
  const { from, to, sources } = scan;
  if (to === undefined || (from !== undefined && from >= to)) return [];
  const metrics = await sources.read('metrics', readMetrics);
  if (metrics === undefined) return [];

  const requests = groupBy(samplesOf(metrics, REQUESTS), apiOf);
  // The server names the release, so this also finds removals that Slipway does not know.
  return [...groupBy(samplesOf(metrics, DEPRECATED), apiOf)].flatMap(([api, [{ labels }]]): Problem[] => {
    // Some are deprecated and stay, such as Endpoints. They have no release.
    const release = minorOf(labels.removed_release);
    if (release === undefined || !crosses(scan, release)) return [];
    const calls = describeCalls(requests.get(api) ?? []);
    return [
      {
        name: ['removed-api-call', api],
        severity: 'warn',
        object: `API ${api}`,
        evidence: `A client has called it since this API server started, and it is gone in 1.${release}.${calls} The server does not say who called, or when.`,
        advice:
          'Find the caller in the audit log, by the annotation k8s.io/deprecated, and update it. If that is done, this stays until the API server restarts.',
      },
    ];
  });
}

async function readMetrics(api: KubernetesApi): Promise<string> {
  const text = await readText(api, { path: ['metrics'], form: 'text' });
  if (text.startsWith(`${REQUESTS}{`) || text.includes(`\n${REQUESTS}{`)) return text;
  throw unreadable("The response to GET /metrics is not an API server's metrics.");
}

function describeCalls(samples: readonly Sample[]): string {
  if (samples.length === 0) return '';
  const total = samples.reduce((sum, { value }) => sum + value, 0);
  const verbs = [...new Set(samples.map(({ labels }) => labels.verb ?? ''))].sort();
  const doubt = verbs.every((verb) => READS.includes(verb)) ? ' They only read, as a scanner would.' : '';
  return ` It counts ${count(total, 'request')} (${verbs.join(', ')}).${doubt}`;
}

function apiOf({ labels: { group, version, resource } }: Sample): string {
  return [group, version, resource].filter(Boolean).join('/');
}

function samplesOf(metrics: string, name: string): Sample[] {
  const lines = metrics.matchAll(new RegExp(String.raw`^${name}\{(.*)\} (\S+)`, 'gm'));
  return Array.from(lines, ([, labels = '', value]) => ({
    labels: Object.fromEntries(
      Array.from(labels.matchAll(/(?:^|,)(\w+)="([^"]*)"/g), ([, key = '', text]) => [key, text]),
    ),
    value: Number(value),
  })).filter(({ value }) => value > 0);
}
