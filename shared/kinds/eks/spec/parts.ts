/** A cluster's add-ons, access entries and pod identity associations. */
import * as z from 'zod';
import { textMatching } from '../../../sdk/core.ts';
import { optionalFlag, optionalText, setOf, text, withRules } from '../../../sdk/rules.ts';
import { roleArn } from './fields.ts';

const addon = z.strictObject({
  addon_name: z
    .string()
    .regex(/^[0-9A-Za-z][\w-]{0,99}$/, "must be an add-on's name, such as vpc-cni")
    .describe('Such as vpc-cni.'),
  addon_version: z
    .string()
    .regex(/^v?\d+\.\d+[\w.+-]*$/, 'must be a version such as v1.19.2-eksbuild.1')
    .optional()
    .describe('Pins its version. Without it, it moves with the cluster.'),
  configuration_values: optionalText('Its settings, as JSON or YAML.'),
  service_account_role_arn: roleArn.optional().describe("Its service account's IAM role."),
  pod_identity_association: setOf(
    z.strictObject({
      service_account: text("One of the add-on's service accounts."),
      role_arn: roleArn.describe('Its IAM role.'),
    }),
    (association) => association.service_account,
  )
    .optional()
    .describe('Its roles through pod identity.'),
  resolve_conflicts_on_create: z
    .enum(['NONE', 'OVERWRITE'])
    .optional()
    .describe('What to do about a copy of it that the cluster already has. EKS defaults to NONE.'),
  resolve_conflicts_on_update: z
    .enum(['NONE', 'OVERWRITE', 'PRESERVE'])
    .optional()
    .describe('What becomes of edits that were made inside the cluster. By default, PRESERVE.'),
  preserve: optionalFlag('When it is removed from the manifest, leave its software in the cluster.'),
});
export type AddonSpec = z.infer<typeof addon>;
export const addons = setOf(addon, ({ addon_name }) => addon_name);

const accessScope = withRules(
  z.strictObject({
    type: z.enum(['cluster', 'namespace']).describe('The whole cluster, or some namespaces.'),
    namespaces: setOf(z.string().min(1)).optional().describe('Those namespaces.'),
  }),
  [
    {
      path: ['namespaces'],
      message: 'is required with type: namespace, and not allowed with type: cluster',
      reads: ['type', 'namespaces'],
      isBroken: ({ type, namespaces = [] }) => (type === 'namespace') !== namespaces.length > 0,
    },
  ],
);

const policyAssociation = z.strictObject({
  policy_arn: textMatching(
    /^arn:aws[a-z-]*:eks::aws:cluster-access-policy\/\w+$/,
    "an EKS access policy's ARN",
  ).describe('An EKS access policy.'),
  access_scope: accessScope.describe('Where it applies.'),
});
export type PolicySpec = z.infer<typeof policyAssociation>;

const accessEntry = z.strictObject({
  principal_arn: z
    .string()
    .regex(/^arn:aws[a-z-]*:iam::\d{12}:\S+$/, "must be an IAM principal's ARN")
    .describe('The IAM role or user.'),
  type: z
    .enum(['STANDARD', 'EC2', 'EC2_LINUX', 'EC2_WINDOWS', 'FARGATE_LINUX', 'HYBRID_LINUX', 'HYPERPOD_LINUX'])
    .optional()
    .describe('By default, STANDARD.'),
  kubernetes_groups: setOf(z.string().min(1)).optional().describe('Its groups in Kubernetes.'),
  user_name: optionalText('Its name in Kubernetes.'),
  policy_associations: setOf(policyAssociation, ({ policy_arn }) => policy_arn)
    .optional()
    .describe('What it may do.'),
});
export type AccessEntrySpec = z.infer<typeof accessEntry>;
export const accessEntries = setOf(accessEntry, ({ principal_arn }) => principal_arn);

const kubernetesName = z
  .string()
  .regex(/^[a-z0-9][a-z0-9.-]{0,252}$/, 'must be a name that Kubernetes allows');

const podIdentity = z.strictObject({
  namespace: kubernetesName.describe("The service account's namespace."),
  service_account: kubernetesName.describe('Its name.'),
  role_arn: roleArn.describe('The IAM role that its pods get.'),
  target_role_arn: roleArn
    .optional()
    .describe('A role that they get through that one, as in another account.'),
  disable_session_tags: optionalFlag("Leave out the session's usual tags."),
});
export type PodIdentitySpec = z.infer<typeof podIdentity>;

export function identityName({
  namespace,
  service_account,
}: Pick<PodIdentitySpec, 'namespace' | 'service_account'>): string {
  return `${namespace}/${service_account}`;
}

export const podIdentities = setOf(podIdentity, identityName);
