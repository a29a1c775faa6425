import type { Conformance } from '../../../infra/testing/index.ts';
import kind from '../../../shared/kinds/ocean-ecs/kind.ts';
import type { OceanSimulator } from '../../../shared/kinds/ocean-ecs/simulator/simulator.ts';
import { BASE, ROLLING } from '../../kinds/ocean-ecs/fixtures.ts';

const created = { ...BASE, autoscaler: { headroom: { num_of_units: 2 } }, update_policy: ROLLING };

export const oceanEcs: Conformance<OceanSimulator> = {
  kind,
  specs: {
    created,
    updated: { ...created, max_size: 20, desired_capacity: 9, autoscaler: { cooldown: 600 } },
    upgraded: { ...created, image_id: 'ami-02', key_pair: 'ops' },
    upgradedFurther: { ...created, image_id: 'ami-03', key_pair: 'ops' },
    withSecret: { ...created, user_data: `${BASE.user_data}register --token \${secret:TOKEN}\n` },
  },
  atVendor: (vendor) =>
    vendor.clusters().map(({ settings: { compute, ...settings }, instances }) => {
      const { tags: _holdsTheMarker, userData = '', ...launch } = compute.launchSpecification;
      const images = instances.map(({ imageId }) => imageId);
      return { settings, launch, userData: Buffer.from(userData, 'base64').toString(), images };
    }),
  afterFailedCheck: 'rolled-back',
  credentials: (vendor) => [vendor.connection.token],
};
