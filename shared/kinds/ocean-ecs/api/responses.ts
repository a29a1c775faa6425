/** Spot's responses. Only what the driver's decisions rest on is checked here; the mapping reads the rest. */
import * as z from 'zod';

export const capacitySchema = z.object({ minimum: z.number(), maximum: z.number(), target: z.number() });
export type Capacity = z.infer<typeof capacitySchema>;

const tagsSchema = z.array(z.object({ tagKey: z.string(), tagValue: z.string().nullish() })).nullish();

export const clusterSchema = z.looseObject({
  id: z.string(),
  name: z.string(),
  capacity: z
    .object({ minimum: z.number().nullish(), maximum: z.number().nullish(), target: z.number().nullish() })
    .nullish(),
  compute: z.looseObject({
    launchSpecification: z.looseObject({
      imageId: z.string().nullish(),
      userData: z.string().nullish(),
      tags: tagsSchema,
    }),
  }),
});
export type Cluster = z.infer<typeof clusterSchema>;

/** Lenient, so that somebody else's odd cluster does not make the whole list unreadable. */
export const listedClusterSchema = z.object({
  id: z.string(),
  name: z.string().nullish(),
  compute: z.object({ launchSpecification: z.object({ tags: tagsSchema }).nullish() }).nullish(),
});
export type ListedCluster = z.infer<typeof listedClusterSchema>;

export const instanceSchema = z.object({ instanceId: z.string(), registrationStatus: z.string().nullish() });
export type Instance = z.infer<typeof instanceSchema>;

export const rollSchema = z.object({
  id: z.string(),
  status: z.string(),
  comment: z.string().nullish(),
  createdAt: z.string().nullish(),
  currentBatch: z.number().nullish(),
  numOfBatches: z.number().nullish(),
  progress: z
    .object({
      value: z.number().nullish(),
      detailedStatus: z
        .object({ oldInstances: z.array(z.object({ instanceId: z.string(), status: z.string() })).nullish() })
        .nullish(),
    })
    .nullish(),
});
export type Roll = z.infer<typeof rollSchema>;

/** Spot says COMPLETED as soon as half of the instances were replaced. */
export function unreplacedIn({ progress }: Roll): string[] {
  const oldInstances = progress?.detailedStatus?.oldInstances ?? [];
  return oldInstances.filter(({ status }) => status !== 'REPLACED').map(({ instanceId }) => instanceId);
}
