import type { Kind } from '../../model/kind.ts';
import { connectionSchema } from './connection.ts';
import { specSchema, type Spec } from './spec/spec.ts';

const REQUESTED_POWER = { none: undefined, start: 'running', stop: 'stopped' } as const;

export const hopsworks: Kind<Spec> = {
  name: 'hopsworks',
  title: 'Hopsworks',
  spec: specSchema,
  connection: connectionSchema,
  publicConnectionFields: ['endpoint'],
  requestedPower: (spec) => REQUESTED_POWER[spec.update_state],
  loadDriver: async () => (await import('./driver.ts')).driver,
};
