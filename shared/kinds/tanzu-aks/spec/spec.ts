import * as z from 'zod';
import { durationSchema, isRecord, secondsOf, textMatching, valueAt, type Path } from '../../../sdk/core.ts';
import { flag, listOf, optionalBlock, optionalText, text } from '../../../sdk/rules.ts';
import { configSchema } from './config.ts';
import { nonEmpty, REPLACES, textMap } from './fields.ts';
import { poolSchema } from './pool.ts';

/** The label by which a cluster is found again when the response to its create was lost. */
export const MARKER_LABEL = 'slipway-marker';

/** The last two are annotations that the vendor's Terraform provider ignores as well. */
const TMC_MARKS = ['tmc.cloud.vmware.com', 'x-customer-domain', 'GeneratedTemplateID'];

/** Whether a label, annotation, tag or taint is not the user's. */
export function isVendorsKey(key: string): boolean {
  return TMC_MARKS.some((mark) => key.includes(mark)) || key.startsWith('kubernetes.azure.com/');
}

export const CLUSTER_NAME = {
  pattern: /^[A-Za-z0-9]([\w-]{0,61}[A-Za-z0-9])?$/,
  rule: '1 to 63 letters, digits, dashes or underscores, starting and ending with a letter or digit',
};

const fields = z.strictObject({
  credential_name: text(`The Azure credential that Tanzu Mission Control holds. ${REPLACES}`),
  subscription_id: text(`The Azure subscription. ${REPLACES}`),
  resource_group: text(`The Azure resource group. ${REPLACES}`),
  name: textMatching(CLUSTER_NAME.pattern, CLUSTER_NAME.rule)
    .optional()
    .describe(`The cluster's name in Azure, if not the manifest's. ${REPLACES}`),
  ready_wait_timeout: durationSchema
    .refine((duration) => secondsOf(duration) > 0, 'must be longer than 0s')
    .default('30m')
    .describe(
      'How long each step may take. An upgrade has 4 hours at least. `lifecycle.deadlines` overrides both.',
    ),
  wait_for_kubeconfig: flag(false, 'An apply is not over until a kubeconfig can be fetched.'),
  meta: optionalBlock('What Tanzu Mission Control shows about the cluster.', {
    description: z.string().optional().describe('What the cluster is for.'),
    labels: textMap
      .refine(
        (labels) => !Object.hasOwn(labels, MARKER_LABEL),
        `must not hold ${MARKER_LABEL}, which Slipway sets`,
      )
      .optional()
      .describe('Labels.'),
    annotations: textMap.optional().describe('Annotations.'),
  }),
  cluster_group: nonEmpty.default('default').describe('The cluster group to join.'),
  proxy: optionalText('The name of a proxy configuration.'),
  agent_name: optionalText(
    "The cluster's name among all attached clusters. Left to the service when omitted.",
  ),
  resource_id: optionalText("The cluster's Azure resource id. Left to the service when omitted."),
  config: configSchema.describe('The settings of AKS itself.'),
  nodepool: listOf(poolSchema).describe('The node pools, in any order. One at least is a `SYSTEM` pool.'),
});
export type Spec = z.infer<typeof fields>;

export const specSchema = fields.superRefine(checkAcrossPools, {
  when: ({ value }) => isRecord(value) && Array.isArray(value.nodepool),
});

/** It runs even when other fields are invalid, so that all errors are reported together, and trusts no shape. */
function checkAcrossPools(spec: { nodepool: unknown[] }, context: z.RefinementCtx): void {
  const report = (path: Path, message: string): void =>
    context.addIssue({ code: 'custom', path: ['nodepool', ...path], message });
  const column = (key: string): unknown[] => spec.nodepool.map((pool) => valueAt(pool, [key]));
  if (column('mode').every((mode) => mode === 'USER'))
    report([], 'must have at least one pool with mode: SYSTEM');

  const seen = new Set<unknown>();
  for (const [index, name] of column('name').entries()) {
    if (name !== undefined && seen.has(name))
      report([index, 'name'], 'must be unique; an earlier pool has it');
    seen.add(name);
  }

  const network = (key: string): unknown => valueAt(spec, ['config', 'network_config', key]);
  if (network('network_plugin') === 'azure' && network('network_plugin_mode') === undefined) return;
  for (const [index, subnet] of column('pod_subnet_id').entries()) {
    if (subnet !== undefined)
      report([index, 'pod_subnet_id'], 'needs network_plugin: azure, without overlay');
  }
}
