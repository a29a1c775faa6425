/** Which of the short waits in `host/watch.ts` suits the hosts that a step waits for. */
import { staleHeartbeatOf } from '../health.ts';
import type { View } from '../host/cluster.ts';
import type { Script } from '../host/shell.ts';
import { watchApi, watchNodes, type AwaitedNode } from '../host/watch.ts';
import { isController, runsPods, type Host } from '../spec/host.ts';
import type { Machine } from '../survey.ts';
import type { StepRun } from './step-run.ts';

/** Each is a request of its own. */
const MOST_NODES = 5;

/** Waits a few seconds for hosts that are not ready. True if another probe is likely to find that they are. */
export async function cameUp(run: StepRun, unready: readonly Machine[], view: View): Promise<boolean> {
  const { spec } = run.context;
  const { cluster } = view;
  const watch = async (host: Host, script: Script): Promise<boolean> =>
    (await run.fleet.run(host, script)).endsWith('ready\n');
  const controller = unready.find(({ host, facts }) => isController(host) && !facts.isApiReady);
  if (controller) return watch(controller.host, watchApi(controller.host));
  if (!cluster || spec.no_wait) return false;

  const nodes = unready.flatMap((machine): AwaitedNode[] => {
    const { host, node: name } = machine;
    const node = cluster.nodes.get(name);
    if (!runsPods(host)) return [];
    if (!node?.isReady) return [{ name }];
    return staleHeartbeatOf(spec, machine, view) ? [{ name, staleHeartbeat: node.heartbeat }] : [];
  });
  const { host } = run.leader();
  return nodes.length > 0 && watch(host, watchNodes(host, nodes.slice(-MOST_NODES), cluster.awaitsNetwork));
}
