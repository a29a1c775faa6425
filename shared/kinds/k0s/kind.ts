import type { Kind } from '../../model/kind.ts';
import { connectionSchema } from './connection.ts';
import { attachFiles } from './spec/attach.ts';
import { specSchema, type Spec } from './spec/spec.ts';

export const k0s: Kind<Spec> = {
  name: 'k0s',
  title: 'k0s',
  spec: specSchema,
  connection: connectionSchema,
  publicConnectionFields: ['known_hosts', 'allowed_hosts', 'bastion', 'release_url'],
  tasks: ['backup', 'restore'],
  attachFiles,
  loadDriver: async () => (await import('./driver.ts')).driver,
};
