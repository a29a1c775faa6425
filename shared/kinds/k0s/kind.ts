import { defineKind } from '../../sdk/core.ts';
import type { Spec } from './spec/spec.ts';
import { uploadsOf } from './spec/uploads.ts';
import { trustHostQuery } from './trust-host.ts';

export default defineKind<Spec>({
  name: 'k0s',
  title: 'k0s',
  spec: async () => (await import('./spec/spec.ts')).specSchema,
  connection: async () => (await import('./connection.ts')).connectionSchema,
  publicConnectionFields: ['known_hosts', 'allowed_hosts', 'bastion', 'release_url', 'ssh_agent'],
  tasks: ['backup', 'restore'],
  queries: { 'trust-host': trustHostQuery },
  flags: {
    skipHosts: {
      option: 'skip-host',
      value: 'host',
      summary: 'a dead host, to remove without reaching it',
      describe: (hosts) => `giving up ${hosts.join(' and ')} as dead`,
    },
  },
  attachFiles: async (spec, find) => (await import('./spec/attach.ts')).attachFiles(spec, find),
  uploads: uploadsOf,
  driver: async () => (await import('./driver.ts')).driver,
  importer: async () => (await import('./importer/importer.ts')).importer,
  simulator: async (options) => (await import('./simulator/simulator.ts')).startK0s(options),
  starter: {
    version: 'v1.33.4+k0s.0',
    wait_timeout: '20s',
    config: { spec: { telemetry: { enabled: false } } },
    hosts: [
      { role: 'controller', ssh: { address: '192.0.2.1' } },
      { role: 'worker', ssh: { address: '192.0.2.11', user: 'debian' } },
    ],
  },
});
