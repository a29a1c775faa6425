/** The fields that decide what is installed in the cluster. */
import * as z from 'zod';
import { LIMITS, SECRET_REFERENCE, textMatching } from '../../../sdk/core.ts';
import { pathOfSet, readValues, SET_NAME } from '../../../sdk/helm/values.ts';
import { flag, listOf } from '../../../sdk/rules.ts';
import { uuid } from './fields.ts';

const chartVersion = textMatching(/^v?\d+\.\d+\.\d+([-+][\w.+-]+)?$/, 'an exact chart version such as 1.2.3');
const address = textMatching(/^\S+$/, 'an address such as grpc.cast.ai:443');

const documentSchema = z.union(
  [z.string(), z.record(z.string(), z.unknown())],
  'must be YAML text or a mapping',
);

const valuesSchema = listOf(
  documentSchema.refine(
    (document) =>
      typeof document !== 'string' || readValues(document.replace(SECRET_REFERENCE, 'secret')) !== undefined,
    'must be valid YAML that holds a mapping',
  ),
).default([]);

const scalarSchema = z.union([z.string(), z.number(), z.boolean()], 'must be text, a number or a boolean');
const scalarMap = z.record(z.string().min(1), scalarSchema);

const setsSchema = z.record(
  z
    .string()
    .regex(SET_NAME, 'is not a name that `helm --set` takes, such as a.b[0].c')
    .refine((name) => !pathOfSet(name).includes('__proto__'), 'cannot have __proto__ as a key')
    .refine((name) => pathOfSet(name).length <= LIMITS.nesting, `is deeper than ${LIMITS.nesting} levels`),
  scalarSchema,
);

type ChartFields<Name extends string> = Record<`${Name}_version`, z.ZodOptional<z.ZodString>> &
  Record<`${Name}_values`, typeof valuesSchema>;

function chart<Name extends string>(name: Name, title: string): ChartFields<Name> {
  return {
    [`${name}_version`]: chartVersion
      .optional()
      .describe(`The chart version of ${title}. Without it, the latest is installed, and then kept.`),
    [`${name}_values`]: valuesSchema.describe(
      `Helm values for ${title}, as YAML texts or mappings. Later ones win.`,
    ),
  } as ChartFields<Name>;
}

export const componentFields = {
  self_managed: flag(false, 'You upgrade the components. Otherwise CAST AI upgrades most of them itself.'),
  overwrite_existing_helm_releases: flag(false, 'Take over releases that are already in the cluster.'),
  install_security_agent: flag(false, 'Install Kvisor.'),
  install_workload_autoscaler: flag(false, 'Install the workload autoscaler.'),
  install_workload_autoscaler_exporter: flag(false, "Install the workload autoscaler's metrics exporter."),
  install_pod_mutator: flag(false, 'Install the pod mutator.'),
  install_ai_optimizer: flag(false, 'Install the AI optimizer proxy.'),
  install_live: flag(true, 'Install container live migration.'),
  install_omni: flag(false, 'Install and register Omni. It is skipped with `self_managed`.'),
  castai_components_labels: scalarMap.default({}).describe("Labels for the components' pods."),
  castai_components_sets: setsSchema
    .default({})
    .describe('Values for every release, as `helm --set` takes them.'),
  grpc_url: address.default('grpc.cast.ai:443').describe('Where the pod pinner connects.'),
  kvisor_grpc_addr: address
    .default('kvisor.prod-master.cast.ai:443')
    .describe('Where Kvisor and Omni connect.'),
  kvisor_wait: flag(true, "Wait for Kvisor's pods to be ready."),
  kvisor_controller_extra_args: scalarMap
    .optional()
    .describe(
      'Replaces the arguments that turn on linting, image scans and kube-bench. Prefer `kvisor_values`.',
    ),
  organization_id: uuid("The organization's id, which pod mutator 0.0.25 and older need.").optional(),
  ...chart('agent', 'the agent'),
  ...chart('cluster_controller', 'the cluster controller'),
  ...chart('evictor', 'the evictor'),
  ...chart('evictor_ext', "the evictor's extension"),
  ...chart('pod_pinner', 'the pod pinner'),
  ...chart('spot_handler', 'the spot handler'),
  ...chart('kvisor', 'Kvisor'),
  ...chart('workload_autoscaler', 'the workload autoscaler'),
  ...chart('workload_autoscaler_exporter', 'the metrics exporter'),
  ...chart('pod_mutator', 'the pod mutator'),
  ...chart('ai_optimizer', 'the AI optimizer proxy'),
  ...chart('live', 'live migration'),
  ...chart('omni', 'the Omni agent'),
  omni_version: chartVersion.default('1.16.3').describe('The chart version of the Omni agent.'),
};
