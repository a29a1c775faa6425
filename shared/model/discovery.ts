/** Clusters as a connection sees them at the vendor, whether or not Slipway manages them. */
import * as z from 'zod';

export const discoveredSchema = z.object({
  id: z.string().min(1).max(500).describe("The vendor's id."),
  name: z.string().min(1).describe('Its name at the vendor.'),
  spec: z.record(z.string(), z.unknown()),
  notes: z.array(z.string()).optional(),
});

export const discoverySchema = z.object({
  kind: z.string(),
  clusters: z.array(
    discoveredSchema.extend({
      managedAs: z.string().optional().describe('Its name in Slipway, if Slipway manages it.'),
    }),
  ),
});
export type DiscoveryResult = z.infer<typeof discoverySchema>;
