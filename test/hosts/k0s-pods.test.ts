import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test } from 'vitest';
import { HAS_NEWER_BUILD } from './support/k0s-builds.ts';
import { expectOutcome, useSite, versionsOn } from './support/k0s-site.ts';
import type { Client } from './support/kube-client.ts';
import { CAN_RUN_PODS, eventually } from './support/lab-host.ts';
import { IMAGE } from './support/pod-image.ts';

const LABELS = { app: 'shop' };
const SLICES =
  '/apis/discovery.k8s.io/v1/namespaces/default/endpointslices?labelSelector=kubernetes.io/service-name=shop';

/** One pod on each worker. It serves a page, and is not ready on a host whose k0s is named in /run/lab/breaks. */
const SHOP = [
  {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'shop' },
    spec: {
      replicas: 3,
      selector: { matchLabels: LABELS },
      template: {
        metadata: { labels: LABELS },
        spec: {
          terminationGracePeriodSeconds: 3,
          affinity: {
            podAntiAffinity: {
              requiredDuringSchedulingIgnoredDuringExecution: [
                { labelSelector: { matchLabels: LABELS }, topologyKey: 'kubernetes.io/hostname' },
              ],
            },
          },
          volumes: [{ name: 'host', hostPath: { path: '/run/lab' } }],
          containers: [
            {
              name: 'shop',
              image: IMAGE,
              command: [
                '/busybox',
                'sh',
                '-c',
                '/busybox cmp -s /host/version /host/breaks || exec /busybox httpd -f -h /host; /busybox sleep inf',
              ],
              volumeMounts: [{ name: 'host', mountPath: '/host' }],
              readinessProbe: { httpGet: { path: '/version', port: 80 }, periodSeconds: 1 },
            },
          ],
        },
      },
    },
  },
  {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: { name: 'shop' },
    spec: { selector: LABELS, ports: [{ port: 80 }] },
  },
  {
    apiVersion: 'policy/v1',
    kind: 'PodDisruptionBudget',
    metadata: { name: 'shop' },
    spec: { minAvailable: 2, selector: { matchLabels: LABELS } },
  },
];

/** Asks every ready endpoint five times a second, as a load balancer would. While the API is down it keeps its list. */
async function shopping<Result>(kubernetes: Client, work: () => Promise<Result>) {
  const seen = { rounds: 0, fewestAnswering: Infinity };
  let addresses: string[] = [];
  let isOver = false;
  const follow = async () => {
    const { items } = await kubernetes('GET', SLICES);
    addresses = items
      .flatMap(({ endpoints }) => endpoints ?? [])
      .filter(({ conditions }) => conditions.ready)
      .map((each) => each.addresses[0]);
  };
  const ask = async () => {
    const answers = addresses.map((address) =>
      fetch(`http://${address}/version`, { signal: AbortSignal.timeout(3000) }).then(
        ({ ok }) => ok,
        () => false,
      ),
    );
    seen.fewestAnswering = Math.min(
      seen.fewestAnswering,
      (await Promise.all(answers)).filter(Boolean).length,
    );
    seen.rounds += 1;
  };
  const repeat = async (act: () => Promise<unknown>) => {
    for (; !isOver; await sleep(200)) await act();
  };
  await follow();
  const [result] = await Promise.all([
    work().finally(() => (isOver = true)),
    repeat(() => follow().catch(() => {})),
    repeat(ask),
  ]);
  console.log(`In ${seen.rounds} rounds of requests, no fewer than ${seen.fewestAnswering} pods answered.`);
  return { result, ...seen };
}

if (!CAN_RUN_PODS) console.log('The tests with real pods are skipped: they need a real k0s, and cgroup v1.');

describe.runIf(CAN_RUN_PODS && HAS_NEWER_BUILD)(
  'an application with a disruption budget, in real pods',
  () => {
    const site = useSite({ c1: {}, w1: {}, w2: {}, w3: {} });
    const { slipway, hosts } = site;
    const workers = () => [hosts.w1, hosts.w2, hosts.w3];

    function manifest(version: string) {
      const files = [
        { src: 'file', sha256: slipway.files.upload(site.builds.image!), dst: '/var/lib/k0s/images/lab.tar' },
      ];
      const entries = [
        site.entry(hosts.c1, 'controller'),
        ...workers().map((host) => site.entry(host, 'worker', { files })),
      ];
      const checks = [
        { name: 'apps', workloads: { namespaces: ['default'], ready_within: '2m' }, interval: '10s' },
      ];
      return {
        ...site.manifest({ version, hosts: entries, manifests: SHOP }),
        lifecycle: { upgrade: { checks, soak: '40s' } },
      };
    }

    async function untilWhole() {
      const kubernetes = await site.kubernetes();
      await eventually(async () => {
        const { status } = await kubernetes('GET', '/apis/apps/v1/namespaces/default/deployments/shop');
        expect(status.availableReplicas).toBe(3);
      });
      return kubernetes;
    }

    test('is deployed, from an image bundle', async () => {
      for (const host of workers()) {
        const unit =
          '[Service]\nExecStartPre=/bin/sh -c "mkdir -p /run/lab; k0s version > /run/lab/version"\n';
        await host.write('/run/systemd/system/k0sworker.service.d/version.conf', unit);
      }
      expectOutcome(await slipway.apply(manifest(site.builds.current.version)), 'succeeded');
      await untilWhole();
    });

    test('a version that breaks it is stopped by a check after the first batch of workers, and rolled back', async () => {
      const { current, newer } = site.builds;
      for (const host of workers()) await host.write('/run/lab/breaks', `${newer!.version}\n`);
      const { result, fewestAnswering } = await shopping(await untilWhole(), () =>
        slipway.apply(manifest(newer!.version)),
      );

      expectOutcome(result, 'rolled-back');
      expect(result.error).toContain('default/shop');
      const upgraded = result.steps.filter(
        ({ title, status }) => title.startsWith('Upgrade worker') && status === 'done',
      );
      expect(upgraded.map(({ title }) => title)).toEqual([
        `Upgrade worker ${hosts.w1.address} to ${newer!.version}`,
      ]);
      expect(await versionsOn(Object.values(hosts))).toEqual([current.version]);
      expect(fewestAnswering).toBe(2);
      await untilWhole();
    });

    test('keeps answering through an upgrade that moves every pod', async () => {
      const { version } = site.builds.newer!;
      for (const host of workers()) await host.run('rm /run/lab/breaks');
      const kubernetes = await untilWhole();
      const pods = async () =>
        (await kubernetes('GET', '/api/v1/namespaces/default/pods')).items.map(
          ({ metadata }) => metadata.name,
        );
      const before = await pods();

      const { result, fewestAnswering } = await shopping(kubernetes, () =>
        slipway.apply(manifest(version), { retry: true }),
      );

      expectOutcome(result, 'succeeded');
      expect(fewestAnswering).toBe(2);
      expect((await pods()).filter((pod) => before.includes(pod))).toEqual([]);
      expect(await versionsOn(Object.values(hosts))).toEqual([version]);
    });
  },
);
