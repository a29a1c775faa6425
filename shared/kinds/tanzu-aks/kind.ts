import type { Kind } from '../../model/kind.ts';
import { connectionSchema } from './connection.ts';
import { specSchema, type Spec } from './spec/spec.ts';

export const tanzuAks: Kind<Spec> = {
  name: 'tanzu-aks',
  title: 'Tanzu Mission Control',
  spec: specSchema,
  connection: connectionSchema,
  publicConnectionFields: ['endpoint', 'auth_endpoint', 'username', 'project_id', 'ca', 'client_certificate'],
  versionOf: (spec) => spec.config.kubernetes_version,
  loadDriver: async () => (await import('./driver.ts')).driver,
};
