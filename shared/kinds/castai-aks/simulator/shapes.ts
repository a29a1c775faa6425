/** What CAST AI's API accepts. Objects are strict, so that a misspelt field is rejected and not ignored. */
import * as z from 'zod';

const text = z.string().nullish();
const flag = z.boolean().nullish();
const number = z.number().nullish();
const texts = z.array(z.string()).nullish();
const textMap = z.record(z.string(), z.string()).nullish();
const document = z.record(z.string(), z.unknown()).nullish();
const like = (pattern: RegExp): z.ZodType => z.string().regex(pattern).nullish();
const block = (shape: z.ZodRawShape): z.ZodType => z.strictObject(shape).nullish();
const blocks = (shape: z.ZodRawShape): z.ZodType => z.array(z.strictObject(shape)).nullish();
const all = (type: z.ZodType, ...names: string[]): z.ZodRawShape =>
  Object.fromEntries(names.map((name) => [name, type]));

export const configurationSchema = z.strictObject({
  subnets: z.array(z.string()).min(1),
  ...all(number, 'diskCpuRatio', 'minDiskSize', 'drainTimeoutSec'),
  ...all(text, 'sshPublicKey', 'image', 'initScript', 'containerRuntime'),
  ...all(document, 'dockerConfig', 'kubeletConfig'),
  tags: textMap,
  aks: block({
    maxPodsPerNode: number,
    enableEncryptionAtHost: flag,
    acceleratedNetworking: like(/^ACCELERATED_NETWORKING_MODE_(UNSPECIFIED|DISABLED)$/),
    ...all(text, 'podSubnetId', 'networkSecurityGroupId'),
    osDiskType: like(/^OS_DISK_TYPE_(STANDARD|STANDARD_SSD|PREMIUM_SSD)$/),
    imageFamily: like(/^FAMILY_(UBUNTU(_2204|_2404)?|AZURE_LINUX|WINDOWS_20(19|22|25))$/),
    osDiskEphemeral: block({ placement: like(/^PLACEMENT_((CACHE|RESOURCE|NVME)_DISK|UNSPECIFIED)$/) }),
    loadBalancers: blocks({
      id: text,
      name: text,
      ...all(blocks({ name: text }), 'ipBasedBackendPools', 'nicBasedBackendPools'),
    }),
    applicationSecurityGroupIds: texts,
    publicIp: block({
      ipPrefix: text,
      idleTimeoutInMinutes: number,
      tags: blocks({ ipTagType: text, tagValue: text }),
    }),
  }),
});

const bound = z.int().positive().nullish();

export const templateSchema = z.strictObject({
  configurationId: text,
  isEnabled: flag,
  ...all(flag, 'isDefault', 'shouldTaint', 'clmEnabled', 'stopEnabled'),
  ...all(flag, 'customInstancesEnabled', 'customInstancesWithExtendedMemoryEnabled'),
  ...all(document, 'gpu', 'priceAdjustmentConfiguration'),
  rebalancingConfig: block({ minNodes: number }),
  customLabels: textMap,
  customTaints: blocks({ key: text, value: text, effect: like(/^No(Schedule|Execute)$/) }),
  edgeLocationIds: texts,
  constraints: block({
    ...all(
      flag,
      'spot',
      'onDemand',
      'useSpotFallbacks',
      'enableSpotDiversity',
      'enableSpotReliability',
      'isGpuOnly',
    ),
    ...all(flag, 'spotInterruptionPredictionsEnabled', 'computeOptimized', 'storageOptimized'),
    ...all(flag, 'bareMetal', 'lifecycleTaintsDisabled'),
    maxPricePerCpu: number,
    ...all(
      number,
      'fallbackRestoreRateSeconds',
      'spotDiversityPriceIncreaseLimitPercent',
      'spotReliabilityPriceIncreaseLimitPercent',
    ),
    ...all(bound, 'minCpu', 'maxCpu', 'minMemory', 'maxMemory'),
    ...all(like(/^(EN|DIS)ABLED$/), 'burstable', 'customerSpecific'),
    ...all(texts, 'architectures', 'architecturePriority', 'os', 'azs', 'cpuManufacturers'),
    spotInterruptionPredictionsType: text,
    instanceFamilies: block({ include: texts, exclude: texts }),
    customPriority: blocks({ families: texts, spot: flag, onDemand: flag }),
    gpu: block({
      ...all(texts, 'manufacturers', 'includeNames', 'excludeNames'),
      minCount: number,
      maxCount: bound,
      fractionalGpus: like(/^(EN|DIS)ABLED$/),
    }),
    resourceLimits: block({ cpuLimitEnabled: flag, cpuLimitMaxCores: number }),
  }),
});

const applyType = like(/^(IMMEDIATE|DEFERRED|)$/);

const constraint = block(all(block({ value: number }), 'constant', 'percentageOfOriginal'));

const labelsExpressions = blocks({
  key: text,
  operator: like(/^KUBERNETES_LABEL_SELECTOR_OP_[A-Z_]+$/),
  values: texts,
});

const resourceSchema = z.strictObject({
  function: z.enum(['QUANTILE', 'MAX']),
  args: texts,
  ...all(number, 'overhead', 'min', 'max', 'lookBackPeriodSeconds', 'applyThreshold'),
  constraints: block({ min: constraint, max: constraint }),
  managementOption: text,
  applyThresholdStrategy: z.union([
    z.strictObject({ percentageThreshold: z.strictObject({ percentage: z.number() }) }),
    z.strictObject({ defaultAdaptiveThreshold: z.strictObject({}) }),
    z.strictObject({
      customAdaptiveThreshold: z.strictObject(all(z.number(), 'numerator', 'denominator', 'exponent')),
    }),
  ]),
  limit: block({ type: text, multiplier: number, onlyIfOriginalExist: flag, onlyIfOriginalLower: flag }),
});

export const scalingPolicySchema = z.strictObject({
  name: z.string().min(2).max(63),
  applyType,
  assignmentRules: blocks({
    namespace: block({ names: texts, labelsExpressions }),
    workload: block({ gvk: texts, labelsExpressions }),
  }),
  recommendationPolicies: z.strictObject({
    applyType,
    managementOption: z.enum(['READ_ONLY', 'MANAGED']),
    cpu: resourceSchema,
    memory: resourceSchema,
    excludedContainers: texts,
    gpu: document,
    confidence: block({ threshold: number }),
    startup: block({
      periodSeconds: number,
      twoPhaseRecommendations: block({
        enabled: flag,
        requestsOnStartup: block({ cpuCores: number, memoryGib: number }),
      }),
    }),
    ...all(block({ applyType }), 'downscaling', 'memoryEvent'),
    antiAffinity: block({ considerAntiAffinity: flag }),
    predictiveScaling: block({ cpu: block({ enabled: flag }) }),
    rolloutBehavior: block({ type: text, preferOneByOne: flag, delaySeconds: number }),
    jvm: block({ autoInstrument: flag, memory: block({ optimization: flag }) }),
    anomalyDetection: block({
      cpuPressure: block(all(number, 'cpuStallThresholdPercentage', 'minPressuredPodPercentage')),
    }),
    hpaConverters: blocks({ type: text }),
  }),
});

export const policiesSchema = z.strictObject({
  ...all(flag, 'enabled', 'isScopedMode', 'nodeTemplatesPartialMatchingEnabled'),
  defaultNodeTemplateVersion: text,
  spotInstances: block({ enabled: flag }),
  unschedulablePods: block({ enabled: flag, podPinner: block({ enabled: flag, status: text }) }),
  clusterLimits: block({ enabled: flag, cpu: block({ minCores: number, maxCores: number }) }),
  nodeDownscaler: block({
    enabled: flag,
    emptyNodes: block({ enabled: flag, delaySeconds: number }),
    evictor: block({
      ...all(flag, 'enabled', 'dryRun', 'aggressiveMode', 'scopedMode', 'ignorePodDisruptionBudgets'),
      ...all(text, 'cycleInterval', 'podEvictionFailureBackOffInterval', 'status'),
      nodeGracePeriodMinutes: number,
    }),
  }),
});
