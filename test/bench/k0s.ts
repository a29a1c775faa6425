/**
 * Creating 100 workers must take at most twice the sequential SSH round trips of 10, and no step a minute.
 *
 * The hosts hold every connection and command until Slipway has nothing more to send, and then respond to them all.
 * Each such wave is one round trip that Slipway could not overlap with another.
 */
import type { K0sSimulator } from '../../shared/kinds/k0s/simulator/simulator.ts';
import { Harness } from '../support/harness.ts';
import type { Figure } from './figures.ts';

const QUIET_MS = 250;

async function create(workers: number) {
  const slipway = new Harness();
  await slipway.open({ simulate: ['k0s'] });
  const lab = slipway.simulator<K0sSimulator>('k0s');
  const figures = { roundTrips: 0, longestStepSeconds: 0 };

  const held: (() => void)[] = [];
  let quiet: NodeJS.Timeout | undefined;
  let inProgress = 0;
  const execute = lab.execute.bind(lab);
  lab.execute = (...call) => {
    inProgress += 1;
    return execute(...call).finally(() => (inProgress -= 1));
  };
  const release = () => {
    // A request that was held counts as in progress too; any other is still at work, and may lead to more.
    if (inProgress > held.length) return void (quiet = setTimeout(release, QUIET_MS));
    figures.roundTrips += 1;
    for (const respond of held.splice(0)) respond();
  };
  lab.beforeReply = () =>
    new Promise<void>((resolve) => {
      held.push(resolve);
      clearTimeout(quiet);
      quiet = setTimeout(release, QUIET_MS);
    });
  slipway.intercept = async (_name, _event, invoke) => {
    const began = performance.now();
    const result = await invoke();
    figures.longestStepSeconds = Math.max(
      figures.longestStepSeconds,
      Math.round((performance.now() - began) / 100) / 10,
    );
    return result;
  };

  const hosts = [
    { role: 'controller', ssh: { address: '192.0.2.1' } },
    ...Array.from({ length: workers }, (_, index) => ({
      role: 'worker',
      ssh: { address: `198.51.100.${index + 1}` },
    })),
  ];
  const spec = { version: 'v1.34.1+k0s.0', concurrency: 0, hosts };
  const { status, error } = await slipway.apply({
    kind: 'k0s',
    name: 'bench',
    connection: 'sandbox-k0s',
    spec,
  });
  const nodes = Object.keys(lab.world.clusters.all()[0]?.nodes ?? {}).length;
  await slipway.close();
  if (status !== 'succeeded' || nodes !== workers)
    throw new Error(`${status}, with ${nodes} of ${workers} nodes: ${error}`);
  return figures;
}

export async function k0s(): Promise<Figure[]> {
  const [few, many] = [await create(10), await create(100)];
  return [
    { measure: 'k0s, 10 workers: sequential SSH round trips', value: few.roundTrips, unit: '' },
    {
      measure: 'k0s, 100 workers: sequential SSH round trips',
      value: many.roundTrips,
      unit: '',
      target: 2 * few.roundTrips,
    },
    { measure: 'k0s, 100 workers: longest step', value: many.longestStepSeconds, unit: 's', target: 60 },
  ];
}
