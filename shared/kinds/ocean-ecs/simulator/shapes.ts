/** What Spot accepts, after its OpenAPI description and the structs of its Go SDK. */
import * as z from 'zod';

const flag = z.boolean().optional();
const text = z.string().optional();
const names = z.array(z.string()).min(1);
const count = z.int().min(0);
const positive = z.int().min(1);
const percentage = count.max(100);
const instanceTypes = z
  .array(z.string().regex(/^[a-z][\w-]*\.(nano|micro|small|medium|metal.*|\d*x?large)$/))
  .min(1);

/** An optional block whose members are all optional. */
function someOf(shape: z.ZodRawShape): z.ZodOptional<z.ZodObject> {
  return z.strictObject(shape).partial().optional();
}

function atMostOne(...members: unknown[]): boolean {
  return members.filter((member) => member !== undefined).length <= 1;
}

const filters = someOf({
  architectures: names,
  categories: names,
  diskTypes: names,
  hypervisor: names,
  rootDeviceTypes: names,
  virtualizationTypes: names,
  includeFamilies: names,
  excludeFamilies: names,
  excludeMetal: z.boolean(),
  isEnaSupported: z.boolean(),
  minVcpu: count,
  maxVcpu: positive,
  minGpu: count,
  maxGpu: positive,
  minMemoryGiB: z.number().min(0),
  maxMemoryGiB: z.number().min(0),
  minNetworkPerformance: count,
  maxNetworkPerformance: positive,
  minEnis: count,
});

const ebs = z
  .strictObject({
    volumeType: z.string().default('standard'),
    volumeSize: positive.optional(),
    dynamicVolumeSize: z
      .strictObject({ baseSize: count, resource: z.literal('CPU'), sizePerResourceUnit: count })
      .optional(),
    deleteOnTermination: flag,
    encrypted: flag,
    kmsKeyId: text,
    snapshotId: text,
    iops: positive.optional(),
    throughput: z.int().min(125).max(1000).optional(),
  })
  .refine((volume) => atMostOne(volume.volumeSize, volume.dynamicVolumeSize), 'has two sizes');

const launchSpecification = z.strictObject({
  imageId: z.string(),
  securityGroupIds: names,
  iamInstanceProfile: z
    .strictObject({
      arn: z.string().startsWith('arn:').optional(),
      name: z
        .string()
        .regex(/^[\w+=,.@-]+$/)
        .optional(),
    })
    .refine(({ arn, name }) => (arn === undefined) !== (name === undefined), 'needs either arn or name')
    .optional(),
  keyPair: text,
  userData: z.base64().optional(),
  associatePublicIpAddress: flag,
  useAsTemplateOnly: flag,
  monitoring: flag,
  ebsOptimized: flag,
  instanceMetadataOptions: z
    .strictObject({
      httpTokens: z.enum(['optional', 'required']),
      httpPutResponseHopLimit: positive.max(64).optional(),
    })
    .optional(),
  blockDeviceMappings: z
    .array(z.strictObject({ deviceName: z.string(), noDevice: text, virtualName: text, ebs: ebs.optional() }))
    .min(1)
    .optional(),
  tags: z.array(z.strictObject({ tagKey: z.string(), tagValue: z.string() })).optional(),
});

const compute = z.strictObject({
  subnetIds: names,
  launchSpecification,
  instanceTypes: z
    .strictObject({ whitelist: instanceTypes, blacklist: instanceTypes, filters })
    .partial()
    .refine((types) => atMostOne(...Object.values(types)), 'may hold only one way to select instance types')
    .optional(),
  optimizeImages: z
    .strictObject({
      shouldOptimizeEcsAmi: z.boolean(),
      performAt: z.enum(['always', 'never', 'timeWindow']),
      timeWindows: names.optional(),
    })
    .refine(({ performAt, timeWindows }) => performAt !== 'timeWindow' || timeWindows, 'needs timeWindows')
    .optional(),
});

const autoScaler = z
  .strictObject({
    isEnabled: z.boolean().default(true),
    isAutoConfig: z.boolean().default(true),
    cooldown: z.int().min(180).optional(),
    autoHeadroomPercentage: count.max(200).optional(),
    shouldScaleDownNonServiceTasks: flag,
    enableAutomaticAndManualHeadroom: flag,
    headroom: someOf({ cpuPerUnit: count, memoryPerUnit: count, numOfUnits: count }),
    down: someOf({ maxScaleDownPercentage: z.number().min(1).max(100) }),
    resourceLimits: someOf({ maxVCpu: positive, maxMemoryGib: positive }),
  })
  .refine((scaler) => scaler.isAutoConfig || !scaler.enableAutomaticAndManualHeadroom, 'needs isAutoConfig');

/**
 * A whole cluster. Defaults are filled in, and come back when their member is cleared. An autoscaler, its cooldown
 * and an orientation are not: Spot's provider would then plan a change after every apply that leaves them out.
 */
export const settingsSchema = z.strictObject({
  name: z.string().min(1),
  clusterName: z.string().min(1),
  region: z.string().min(1),
  capacity: z
    .strictObject({ minimum: count.default(0), maximum: count.default(1000), target: count.optional() })
    .transform((capacity) => ({ ...capacity, target: capacity.target ?? capacity.minimum }))
    .refine(
      ({ minimum, target, maximum }) => minimum <= target && target <= maximum,
      'has its target out of bounds',
    )
    .prefault({}),
  compute,
  autoScaler: autoScaler.optional(),
  strategy: z
    .strictObject({
      drainingTimeout: count.optional(),
      utilizeReservedInstances: flag,
      utilizeCommitments: flag,
      fallbackToOd: z.boolean().default(true),
      spotPercentage: percentage.optional(),
      clusterOrientation: z
        .strictObject({
          availabilityVsCost: z.enum(['balanced', 'costOriented', 'cheapest']).default('balanced'),
        })
        .optional(),
    })
    .prefault({}),
  scheduling: someOf({
    shutdownHours: z.strictObject({ isEnabled: flag, timeWindows: names }),
    tasks: z.array(
      z.strictObject({
        isEnabled: z.boolean(),
        cronExpression: z.string(),
        taskType: z.literal('clusterRoll'),
      }),
    ),
  }),
  // Spot's provider sends `logging: {}` with every request.
  logging: someOf({ export: z.strictObject({ s3: z.strictObject({ id: z.string() }) }) }),
});
export type Settings = z.output<typeof settingsSchema>;

export const clusterRequestSchema = z.strictObject({ cluster: z.record(z.string(), z.unknown()) });

export const rollRequestSchema = z.strictObject({
  roll: z.strictObject({
    batchSizePercentage: percentage.default(20),
    batchMinHealthyPercentage: percentage.min(1).default(50),
    comment: z.string().max(256).optional(),
  }),
});
export type RollRequest = z.output<typeof rollRequestSchema>['roll'];

export const stopRequestSchema = z.strictObject({ roll: z.strictObject({ status: z.literal('STOPPED') }) });
