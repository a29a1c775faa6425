import type { Kind } from '../../model/kind.ts';
import { connectionSchema } from './connection.ts';
import { specSchema, type Spec } from './spec/spec.ts';

export const castaiAks: Kind<Spec> = {
  name: 'castai-aks',
  title: 'CAST AI',
  spec: specSchema,
  connection: connectionSchema,
  publicConnectionFields: [
    'endpoint',
    'chart_repository',
    'azure.tenant_id',
    'azure.client_id',
    'azure.login_endpoint',
    'azure.management_endpoint',
    'azure.graph_endpoint',
  ],
  tasks: ['rotate'],
  keepsSecrets: true,
  versionOf: (spec) => spec.agent_version,
  loadDriver: async () => (await import('./driver.ts')).driver,
};
