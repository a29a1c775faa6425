/**
 * The Kubernetes API, read on a controller. The administrator's key never leaves the host, and no
 * address from the manifest is sent a credential.
 */
import pLimit from 'p-limit';
import { isRecord, SlipwayError, TransientError, tryOrUndefined } from '../../sdk/core.ts';
import type { Kubernetes, KubernetesApi, KubernetesRequest, KubernetesResponse } from '../../sdk/core.ts';
import { urlOf } from '../../sdk/http.ts';
import { documentsOf } from './config.ts';
import { prelude } from './host/layout.ts';
import { curlApi, findApi, kubectlRaw } from './host/reading.ts';
import { sh } from './host/shell.ts';
import { describeUnreachable } from './messages.ts';
import { controllersOf } from './spec/host.ts';
import { isDrainedForRestart } from './spec/spec.ts';
import { withFleet, type Fleet } from './ssh/fleet.ts';
import { allHosts, leaderOf, survey, type Machine, type Unreachable } from './survey.ts';
import type { K0s } from './types.ts';

/** sshd allows ten channels on a connection, and one that has closed may still count for a moment. */
const READS_AT_ONCE = 4;

/** kubectl prints the reason of a `Status`, and not its code. */
const STATUS_OF_REASON = new Map(
  Object.entries({
    BadRequest: 400,
    Forbidden: 403,
    NotFound: 404,
    MethodNotAllowed: 405,
    NotAcceptable: 406,
    Expired: 410,
    Gone: 410,
    TooManyRequests: 429,
    InternalError: 500,
    ServiceUnavailable: 503,
    Timeout: 504,
  }),
);

export const kubernetes: Kubernetes<K0s> = {
  withApi: (context, work) => withFleet(context, (fleet) => work(apiThrough(fleet))),
  version: ({ version }) => version,
  drains: (spec) => spec.hosts.some((host) => isDrainedForRestart(spec, host)),
  objects: ({ manifests = [] }) =>
    manifests.flatMap((manifest, index) =>
      (tryOrUndefined(() => documentsOf(manifest)) ?? [])
        .flatMap(objectsIn)
        .map((object) => ({ path: `manifests[${index}]`, object })),
    ),
};

/** kubectl applies the items of a `List`. */
function objectsIn(document: unknown): unknown[] {
  if (!isRecord(document)) return [];
  return document.kind === 'List' && Array.isArray(document.items) ? document.items : [document];
}

function apiThrough(fleet: Fleet): KubernetesApi {
  const limit = pLimit(READS_AT_ONCE);
  let controller: Promise<Machine> | undefined;
  return {
    read: (request) =>
      limit(async () => getRaw(fleet, await (controller ??= findController(fleet)), request)),
  };
}

/** One at a time, so that a healthy cluster costs a single connection however many controllers it has. */
async function findController(fleet: Fleet): Promise<Machine> {
  const { context } = fleet;
  const missed: Unreachable[] = [];
  for (const target of controllersOf(allHosts(context)).filter(({ label }) => context.state.members[label])) {
    const { machines, unreachable } = await survey(fleet, [target]);
    const leader = leaderOf(machines);
    if (leader) return leader;
    missed.push(...unreachable);
  }
  throw new TransientError(
    `No controller is ready. ${missed.length > 0 ? describeUnreachable(missed) : ''}`.trim(),
  );
}

async function getRaw(
  fleet: Fleet,
  { host }: Machine,
  request: KubernetesRequest,
): Promise<KubernetesResponse> {
  const { pathname, search } = urlOf('https://localhost', request.path, request.query);
  const path = pathname + search;
  const script = sh`${prelude(host)}
    ${findApi(host)}
    if [ -n "$server" ]; then ${curlApi(host, path, 30)} -w '%{http_code}'
    else ${kubectlRaw(host, path, 30)} && printf 200; fi`;
  try {
    const printed = await fleet.read(host, script);
    return { status: Number(printed.slice(-3)), text: printed.slice(0, -3) };
  } catch (error) {
    if (error instanceof TransientError || !(error instanceof SlipwayError)) throw error;
    const response = responseIn(error.message);
    if (response) return response;
    throw new TransientError(error.message);
  }
}

/** The API server's response, from what kubectl printed when it failed. Undefined if there was none. */
function responseIn(printed: string): KubernetesResponse | undefined {
  const [, reason = '', message] = /Error from server \((\w+)\): (.*)/s.exec(printed) ?? [];
  const status = STATUS_OF_REASON.get(reason);
  if (status === undefined) return undefined;
  return { status, text: JSON.stringify({ kind: 'Status', code: status, reason, message: message?.trim() }) };
}
