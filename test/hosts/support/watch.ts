import { setTimeout as sleep } from 'node:timers/promises';
import { clientOf } from './kube-client.ts';
import type { LabHost } from './lab-host.ts';

/** Watches a cluster from outside while `work` runs, and returns the worst that it saw. */
export async function watching<Result>(
  kubeconfig: string,
  controllers: LabHost[],
  work: () => Promise<Result>,
) {
  const clients = controllers.map(({ address }) =>
    clientOf(kubeconfig.replace(/server: .*/, `server: https://${address}:6443`)),
  );
  const worst = { controllersDown: 0, nodesCordoned: 0 };
  let isOver = false;
  const watch = async () => {
    while (!isOver) {
      const responses = await Promise.all(
        clients.map((client) => client('GET', '/api/v1/nodes').catch((error) => error)),
      );
      // A slow response is the machine's load. A closed port is a controller that is down.
      const down = responses.filter(({ code }) => code === 'ECONNREFUSED');
      const cordoned = responses.map(
        ({ items = [] }) => items.filter(({ spec }) => spec.unschedulable).length,
      );
      worst.controllersDown = Math.max(worst.controllersDown, down.length);
      worst.nodesCordoned = Math.max(worst.nodesCordoned, ...cordoned);
      await sleep(400);
    }
  };
  const [result] = await Promise.all([work().finally(() => (isOver = true)), watch()]);
  return { result, worst };
}
