/** A whole kind, for an imaginary vendor. docs/adding-a-kind.md walks through it. */
import { defineKind } from 'slipway/kind';
import { connectionSchema, specSchema } from './schemas.ts';

export default defineKind({
  name: 'acme',
  title: 'Acme',
  spec: specSchema,
  connection: connectionSchema,
  publicConnectionFields: ['endpoint'],
  starter: { version: '1.30', nodes: 3 },
  driver: async () => (await import('./driver.ts')).driver,
  importer: async () => (await import('./importer.ts')).importer,
  simulator: async (options) => (await import('./simulator.ts')).startAcme(options),
});
