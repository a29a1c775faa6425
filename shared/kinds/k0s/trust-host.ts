/** The query that shows a host's SSH key and pins it, and the command that asks the user first. */
import * as z from 'zod';
import type { Query } from '../../sdk/core.ts';
import type { K0s } from './types.ts';

const input = z.strictObject({
  host: z.string().min(1).max(300).describe("the host's address, as in the manifest"),
  fingerprint: z
    .string()
    .min(1)
    .max(100)
    .optional()
    .describe('trust only this key, as SHA256:…; the CLI needs it with --yes'),
});
export type TrustRequest = z.infer<typeof input>;

const output = z.object({
  host: z.string(),
  algorithm: z.string(),
  fingerprint: z.string().describe('Of the key that the host presents now, as `SHA256:…`.'),
  pinned: z.string().optional().describe('The fingerprint that was trusted before this request.'),
  trusted: z.boolean(),
});
export type HostKey = z.infer<typeof output>;

export const trustHostQuery: Query<K0s, TrustRequest, HostKey> = {
  summary: "Show a host's key and, given its fingerprint, trust it",
  grant: 'connections',
  input,
  output,
  run: async (context, request) => (await import('./queries.ts')).trustHost(context, request),
  command: {
    description: "Show a host's SSH key, and trust it in place of the pinned one",
    run: async (cli, request) => (await import('./trust-host-command.ts')).askAndTrust(cli, request),
  },
};
