import * as z from 'zod';
import { hostKeySchema, type HostKey, type Query } from '../../sdk/core.ts';
import type { K0s } from './types.ts';

const input = z.strictObject({
  host: z.string().min(1).max(300),
  fingerprint: z.string().min(1).max(100).optional(),
});

export const trustHostQuery: Query<K0s, z.infer<typeof input>, HostKey> = {
  summary: "Show a host's key and, given its fingerprint, trust it",
  grant: 'connections',
  input,
  output: hostKeySchema,
  run: async (context, { host, fingerprint }) =>
    (await import('./queries.ts')).trustHost(context, host, fingerprint),
};
