/** Upgrades under which the cluster, or Slipway itself, changes. */
import { expect, it } from 'vitest';
import kind from '../../../shared/kinds/eks/kind.ts';
import type { EksSimulator } from '../../../shared/kinds/eks/simulator/simulator.ts';
import { startHarness } from '../../support/harness.ts';

async function adopted() {
  const driver = { ...(await import('../../../shared/kinds/eks/driver.ts')).driver };
  const slipway = await startHarness({ kinds: [{ ...kind, driver: async () => driver }], simulate: ['eks'] });
  const vendor = slipway.simulator<EksSimulator>('eks');
  const id = vendor.seed({ name: 'shop', version: '1.32', nodeGroups: [{ name: 'apps' }, { name: 'main' }] });
  const at = (version: string) => ({
    kind: 'eks',
    name: 'shop',
    connection: 'sandbox-eks',
    spec: { manage: 'versions', version },
    lifecycle: { upgrade: { soak: '5m' } },
  });
  await slipway.import(at('1.32'), 'shop');
  return { slipway, vendor, driver, id, at, live: () => vendor.clusters()[0] };
}

it('replaces no node once someone has moved the control plane on during the bake', async () => {
  const { slipway, vendor, id, at, live } = await adopted();
  let polls = 0;
  slipway.once(
    () => live().cluster.version === '1.33' && (polls += 1) === 4,
    () => vendor.actOutside(id, 'upgrade'),
  );
  const operation = await slipway.apply(at('1.33'));
  expect(live()).toMatchObject({ cluster: { version: '1.34' }, nodesReplaced: 0 });
  expect(operation.status).toBe('needs-attention');
  expect(operation.error).toContain('The control plane has moved to 1.34 meanwhile');
});

it('goes all the way back although Slipway was redeployed between two node groups', async () => {
  const { slipway, vendor, driver, at, live } = await adopted();
  const { kubelets } = live();
  slipway.once(
    () => live().kubelets.apps.includes('1.33'),
    () => {
      driver.version += 1;
      vendor.faults.arm({ type: 'fail-upgrade' });
    },
  );
  const operation = await slipway.apply(at('1.33'));
  expect(operation.status, operation.error).toBe('rolled-back');
  expect(live()).toMatchObject({ cluster: { version: '1.32' }, kubelets });
});
