// Copied beside the example: a kind without upgrades runs the cases of the conformance suite that apply.
import { describeConformance } from 'slipway/testing';
import { driver } from './driver.ts';
import kind from './kind.ts';
import type { AcmeSimulator } from './simulator.ts';

const created = { version: '1.30' };

describeConformance<AcmeSimulator>({
  kind: { ...kind, driver: { ...driver, upgrade: undefined } },
  specs: {
    created,
    updated: { ...created, nodes: 5 },
    withSecret: { ...created, init_script: '${secret:TOKEN}' },
  },
  atVendor: (vendor) => vendor.clusters().map(({ nodes, init_script }) => [nodes, init_script]),
  credentials: (vendor) => [String(vendor.connection.token)],
});
