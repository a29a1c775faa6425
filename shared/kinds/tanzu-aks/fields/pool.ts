/** Each field of a node pool, once: where it is on the wire, and what changing it does. */
import * as z from 'zod';
import { inAnyOrder, type Traits } from '../../../sdk/compare.ts';
import { valueAt } from '../../../sdk/core.ts';
import { under, type Field, type Mapping } from '../../../sdk/mapping.ts';
import type { Pool } from '../spec/pool.ts';
import { isVendorsKey, usersMap } from './keys.ts';
import { inAnyCase } from './traits.ts';

type Taints = NonNullable<Pool['taints']>;

const fixed = { effect: 'recreate' } as const;
const fixedOnceChosen = { ...fixed, ifOmitted: 'keep' } as const;
const fixedCaseless = { ...fixed, compareAs: inAnyCase };
const whenSpot = { ...fixed, appliesIf: (pool: unknown) => valueAt(pool, ['scale_set_priority']) === 'SPOT' };
const whenEnabled = { appliesIf: (scaling: unknown) => valueAt(scaling, ['enable']) === true };

const wireTaints = z
  .array(z.object({ key: z.string().catch(''), value: z.string().catch(''), effect: z.unknown().optional() }))
  .catch([]);

/** An effect that is missing or unknown is kept as it is, and so shows as a difference. */
function usersTaints(taints: unknown): Taints {
  return wireTaints
    .parse(taints)
    .filter(({ key }) => !isVendorsKey(key))
    .map(({ key, value, effect }) => ({ key, value: value || undefined, effect })) as Taints;
}

const taints: Field<Taints, Traits> = {
  wire: 'nodeTaints',
  codec: { write: usersTaints, read: usersTaints },
  flags: { compareAs: (value) => inAnyOrder(usersTaints(value)) },
};

const settings: Mapping<Omit<Pool, 'name'>, Traits> = {
  mode: {},
  count: {
    flags: { unset: 0, appliesIf: (pool) => valueAt(pool, ['auto_scaling_config', 'enable']) !== true },
  },
  node_image_version: { flags: { effect: 'upgrade', ifOmitted: 'keep' } },
  node_labels: usersMap(),
  tags: usersMap(),
  taints,
  upgrade_config: { fields: { max_surge: {} } },
  auto_scaling_config: {
    wire: 'autoScaling',
    fields: {
      enable: { wire: 'enabled' },
      min_count: { flags: whenEnabled },
      max_count: { flags: whenEnabled },
    },
  },
  vm_size: { flags: fixedCaseless },
  type: { flags: { ...fixed, unset: 'VIRTUAL_MACHINE_SCALE_SETS' } },
  os_type: { flags: { ...fixed, unset: 'LINUX' } },
  os_disk_type: { flags: fixedOnceChosen },
  os_disk_size_gb: { flags: fixedOnceChosen },
  max_pods: { flags: fixedOnceChosen },
  availability_zones: { flags: { ...fixedOnceChosen, compareAs: inAnyOrder } },
  vnet_subnet_id: { flags: fixedCaseless },
  pod_subnet_id: { flags: fixedCaseless },
  enable_node_public_ip: { flags: fixed },
  scale_set_priority: { flags: { ...fixedOnceChosen, unset: 'REGULAR' } },
  scale_set_eviction_policy: { flags: { ...whenSpot, unset: 'DELETE' } },
  // The API holds a 32-bit float.
  spot_max_price: { flags: { ...whenSpot, unset: -1, compareAs: (price) => Math.fround(Number(price)) } },
};

export const POOL_FIELDS: Mapping<Pool, Traits> = {
  name: { wire: 'fullName.name' },
  ...under('spec', settings),
};
