import { describeConformance } from 'slipway/testing';
import kind from './kind.ts';
import type { AcmeSimulator } from './simulator.ts';

const created = { version: '1.30', nodes: 3 };

describeConformance<AcmeSimulator>({
  kind,
  specs: {
    created,
    updated: { ...created, nodes: 5 },
    upgraded: { ...created, version: '1.31' },
    upgradedFurther: { ...created, version: '1.32' },
    withSecret: { ...created, init_script: 'register --token ${secret:TOKEN}' },
  },
  atVendor: (vendor) =>
    vendor
      .clusters()
      .map(({ status, version, nodes, init_script }) => ({ status, version, nodes, init_script })),
  credentials: (vendor) => [String(vendor.connection.token)],
});
