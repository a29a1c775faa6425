/**
 * Short waits on a controller, which notice a host coming up sooner than the next poll would. What they print is a hint
 * to probe again, and no verdict.
 */
import type { Host } from '../spec/host.ts';
import { NO_NETWORK } from './cluster.ts';
import { STATUS_SOCKET } from './process.ts';
import { curlApi, findApi } from './reading.ts';
import { lines, sh, type Script } from './shell.ts';

const LONGEST_SECONDS = 7;

export interface AwaitedNode {
  readonly name: string;
  /** It is Ready only by a report from before its restart, made at this time in seconds. */
  readonly staleHeartbeat?: number;
}

/** Prints `ready` once k0s gives its status and the API is ready. */
export function watchApi(host: Host): Script {
  return untilAll(host, [sh`[ -e ${STATUS_SOCKET} ] && ${curlApi(host, '/readyz', 1)} -f >/dev/null 2>&1`]);
}

/** Prints `ready` once each node has reported that it is or, with `awaitsNetwork`, that it lacks only a network. */
export function watchNodes(
  leader: Host,
  nodes: readonly AwaitedNode[],
  awaitsNetwork: boolean = false,
): Script {
  const conditions = nodes.map(
    ({ name, staleHeartbeat }) =>
      sh`node=$(${curlApi(leader, `/api/v1/nodes/${name}?pretty=false`, 1)} 2>/dev/null) && case $node in
        ${staleHeartbeat !== undefined && sh`*${heartbeatField(staleHeartbeat)}*) false ;;`}
        *KubeletReady*) ;;
        ${awaitsNetwork && sh`*${`"message":"${NO_NETWORK}`}*) ;;`}
        *) false ;;
      esac`,
  );
  return untilAll(leader, conditions);
}

function heartbeatField(seconds: number): string {
  return `"lastHeartbeatTime":"${new Date(seconds * 1000).toISOString().replace('.000', '')}"`;
}

/** Without curl it does not wait, as asking through kubectl would slow down what it waits for. */
function untilAll(host: Host, conditions: readonly Script[]): Script {
  return lines(
    findApi(host),
    sh`[ -n "$server" ] || exit 0; end=$(($(date +%s) + ${LONGEST_SECONDS}))`,
    conditions.map(
      (condition) => sh`until ${condition}; do [ "$(date +%s)" -lt "$end" ] && sleep 0.1 || exit 0; done`,
    ),
    sh`echo ready`,
  );
}
