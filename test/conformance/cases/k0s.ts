import type { Conformance } from '../../../infra/testing/index.ts';
import kind from '../../../shared/kinds/k0s/kind.ts';
import type { K0sSimulator } from '../../../shared/kinds/k0s/simulator/simulator.ts';

const controller = { role: 'controller+worker', ssh: { address: '192.0.2.1' } };
const worker = { role: 'worker', ssh: { address: '192.0.2.12', user: 'alpine' } };
// The timeout outlasts the suite's lags.
const created = { version: 'v1.34.1+k0s.0', wait_timeout: '50s', hosts: [controller] };

export const k0s: Conformance<K0sSimulator> = {
  kind,
  specs: {
    created,
    updated: { ...created, hosts: [controller, worker] },
    upgraded: { ...created, version: 'v1.34.2+k0s.0' },
    upgradedFurther: { ...created, version: 'v1.34.3+k0s.0' },
    withSecret: {
      ...created,
      manifests: [{ kind: 'Secret', metadata: { name: 'token' }, stringData: { token: '${secret:TOKEN}' } }],
      hosts: [{ ...controller, environment: { TOKEN: '${secret:TOKEN}' } }],
    },
  },
  atVendor: ({ world }) =>
    world.clusters.all().map((cluster) => ({
      etcd: [...cluster.etcd!],
      tokens: Object.keys(cluster.tokens),
      objects: { ...cluster.objects },
      nodes: Object.entries(cluster.nodes).map(([name, node]) => [name, node.unschedulable]),
      hosts: world
        .hostsOf(cluster)
        .map(({ id, process }) => [id, process?.version, process?.crash, process?.args]),
    })),
  shareServerIdentity(vendor, other) {
    other.host('192.0.2.1').hostKeys = vendor.host('192.0.2.1').hostKeys;
  },
  afterFailedCheck: 'rolled-back',
  credentials: (vendor) => vendor.connection.private_key.split('\n').slice(2, 4),
};
