import { expect } from 'vitest';
import type { K0sSimulator } from '../../../shared/kinds/k0s/simulator/simulator.ts';
import { startHarness } from '../../support/harness.ts';

export const NAME = 'edge';
export const OLD = 'v1.33.4+k0s.0';
export const PATCH = 'v1.33.5+k0s.0';
export const MINOR = 'v1.34.1+k0s.0';

export const at = (number: number) => `192.0.2.${number}`;
export const node = (number: number) => `host-2-${number}`;

export function host(role: string, number: number, { user, ...more }: any = {}) {
  return { role, ssh: { address: at(number), user }, ...more };
}
export const controller = (number: number, more?: object) => host('controller', number, more);
export const worker = (number: number, more?: object) => host('worker', number, more);

export function manifest(hosts: object[], more: object = {}) {
  return {
    kind: 'k0s',
    name: NAME,
    connection: 'sandbox-k0s',
    spec: { version: OLD, wait_timeout: '3s', hosts, ...more },
  };
}

export function expectStatus(operation: { status: string; error?: string }, status = 'succeeded') {
  expect(operation.status, operation.error).toBe(status);
}

/** Slipway and the sandbox hosts, with a cluster on `hosts` if they are given. */
export async function begin(hosts?: object[], more?: object) {
  const slipway = await startHarness({ simulate: ['k0s'] });
  const lab = slipway.simulator<K0sSimulator>('k0s');
  const { world } = lab;
  const scene = {
    slipway,
    lab,
    world,
    cluster: () => world.clusters.all()[0],
    /** What has happened on the hosts since the cluster was created. */
    events: (pattern: RegExp) => world.events.filter((event) => pattern.test(event)),
    versions: () => world.hosts.all().flatMap(({ process }) => process?.version ?? []),
    cordoned: () =>
      Object.keys(scene.cluster().nodes).filter((name) => scene.cluster().nodes[name].unschedulable),
    read: async (number: number, path: string) => (await lab.machine(at(number))).read(path),
    shell: async (number: number, command: string) => {
      const result = await (
        await lab.machine(at(number))
      ).run(command, { PATH: '/usr/local/bin:/usr/bin:/bin' });
      expect(result.exitCode, result.stderr).toBe(0);
      return result;
    },
    connect: (fields: object) => slipway.setConnection('sandbox-k0s', { ...lab.connection, ...fields }),
    apply: async (list: object[], spec?: object, query?: object) => {
      const operation = await slipway.apply(manifest(list, spec), query);
      expectStatus(operation);
      return operation;
    },
    /** The host stops responding, and so does its k0s. */
    kill: (number: number) => Object.assign(lab.host(at(number)), { isDown: true, process: undefined }),
    /** Calls `act` between two steps, as soon as such an event has happened. */
    after: (pattern: RegExp, act: () => unknown) => slipway.once(() => scene.events(pattern).length > 0, act),
  };
  if (hosts) {
    await scene.apply(hosts, more);
    world.events.length = 0;
  }
  return scene;
}
