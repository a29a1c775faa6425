import type { Kind } from '../../model/kind.ts';
import { connectionSchema } from './connection.ts';
import { specSchema, type Spec } from './spec/spec.ts';

export const oceanEcs: Kind<Spec> = {
  name: 'ocean-ecs',
  title: 'Spot Ocean ECS',
  spec: specSchema,
  connection: connectionSchema,
  publicConnectionFields: ['endpoint', 'account'],
  // It can stop and start, but a manifest has no field that asks for either.
  requestedPower: () => undefined,
  versionOf: (spec) => spec.image_id,
  loadDriver: async () => (await import('./driver.ts')).driver,
};
