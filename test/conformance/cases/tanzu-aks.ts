import type { Conformance } from '../../../infra/testing/index.ts';
import kind from '../../../shared/kinds/tanzu-aks/kind.ts';
import type { TanzuSimulator } from '../../../shared/kinds/tanzu-aks/simulator/simulator.ts';
import { apps, onVersion, specWith, system } from '../../kinds/tanzu-aks/fixtures.ts';

export const tanzuAks: Conformance<TanzuSimulator> = {
  kind,
  specs: {
    created: specWith({ wait_for_kubeconfig: true }),
    updated: specWith({
      meta: { labels: { team: 'retail' } },
      nodepool: [
        { ...system, count: 3 },
        { ...apps, name: 'spot', scale_set_priority: 'SPOT' },
      ],
    }),
    upgraded: specWith({ wait_for_kubeconfig: true, ...onVersion('1.30') }),
    upgradedFurther: specWith({ wait_for_kubeconfig: true, ...onVersion('1.31') }),
    withSecret: specWith({ nodepool: [system, { ...apps, tags: { licence: '${secret:TOKEN}' } }] }),
  },
  atVendor: (vendor) =>
    vendor.clusters().map(({ cluster, pools }) => ({
      spec: cluster.spec,
      team: cluster.meta.labels?.team,
      phase: cluster.status?.phase,
      pools: Object.fromEntries(
        pools.map(({ fullName, spec, status }) => [fullName.name, [spec, status?.phase]]),
      ),
    })),
  afterFailedCheck: 'needs-attention',
  credentials: (vendor) => [vendor.connection.api_token, 'sandbox-issued-', 'sandbox-kubeconfig-token'],
};
