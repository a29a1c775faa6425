/** The variables of the Terraform module castai/aks/castai. `api_url` and its token are the connection's. */
import * as z from 'zod';
import { diff, textMatching, type Change } from '../../../sdk/core.ts';
import { flag, listOf, optionalText, withRules } from '../../../sdk/rules.ts';
import { autoscalerSchema } from './autoscaler.ts';
import { componentFields } from './components.ts';
import { namedMap, texts, uuid, UUID } from './fields.ts';
import { nodeConfigurationSchema } from './node-configuration.ts';
import { DEFAULT_TEMPLATE, nodeTemplateSchema } from './node-template.ts';
import { scalingPolicySchema } from './scaling-policy.ts';

const groupName = textMatching(/^[\p{L}\p{N}_().-]{0,89}[\p{L}\p{N}_()-]$/u, "a resource group's name");
const scope = textMatching(
  /^\/subscriptions\/[0-9a-f-]{36}(\/[^/\s]*[^/\s.])*$/i,
  'a full id such as /subscriptions/ID/resourceGroups/NAME',
);

const identitySchema = withRules(
  z.strictObject({
    client_id: uuid('The client id of the application or managed identity.'),
    client_secret: optionalText(
      'Its secret. Write `${secret:NAME}`: an inline value is stored as it stands.',
    ),
    federation_id: uuid("The managed identity's principal id.").optional(),
  }),
  [
    {
      path: [],
      message: 'needs exactly one of client_secret and federation_id',
      isBroken: (identity) =>
        (identity.client_secret === undefined) === (identity.federation_id === undefined),
    },
  ],
);

const fields = z.strictObject({
  aks_cluster_name: textMatching(/^[A-Za-z0-9]([\w-]{0,61}[A-Za-z0-9])?$/, "an AKS cluster's name").describe(
    'The AKS cluster, which has to exist. It is also the name at CAST AI.',
  ),
  aks_cluster_region: z.string().min(1).describe("The cluster's Azure region."),
  subscription_id: uuid("The cluster's subscription."),
  tenant_id: uuid("The subscription's tenant."),
  resource_group: groupName.describe("The cluster's resource group."),
  node_resource_group: groupName.describe('The resource group of its nodes.'),
  additional_resource_groups: listOf(scope).default([]).describe('More scopes where CAST AI gets its role.'),
  authentication_method: z
    .enum(['client_secret', 'workload_identity'])
    .default('client_secret')
    .describe('The kind of identity that Slipway makes for CAST AI.'),
  azuread_owners: listOf(uuid('An object id.'))
    .optional()
    .describe("Owners of the application and its service principal, besides the connection's own principal."),
  identity: identitySchema
    .optional()
    .describe('An identity of your own, which already has the role. Slipway then makes nothing in Azure.'),
  http_proxy: optionalText("The proxy for HTTP requests from CAST AI's programs on nodes."),
  https_proxy: optionalText('The proxy for their HTTPS requests.'),
  no_proxy: texts('Addresses that they reach directly.'),
  delete_nodes_on_disconnect: flag(false, 'On delete, also remove the nodes that CAST AI made.'),
  wait_for_cluster_ready: flag(
    false,
    'Succeed only once CAST AI calls the cluster ready and its agent online.',
  ),
  node_configurations: namedMap(nodeConfigurationSchema).describe('How nodes are set up.'),
  default_node_configuration_name: optionalText('The key of the default node configuration.'),
  default_node_configuration: optionalText("Its UUID or key. With neither field, CAST AI's default stays."),
  node_templates: namedMap(nodeTemplateSchema).describe('The kinds of node that the autoscaler may add.'),
  autoscaler_settings: autoscalerSchema
    .optional()
    .describe("The autoscaler's policies. A block that is left out keeps what CAST AI has."),
  workload_scaling_policies: namedMap(
    scalingPolicySchema,
    /^[A-Za-z0-9][\w.-]{0,61}[A-Za-z0-9]$/,
    '2 to 63 letters, digits, dots, dashes or underscores, with a letter or digit at each end',
  ).describe('How the requests of workloads are sized.'),
  ...componentFields,
});
export type Spec = z.infer<typeof fields>;

function checkReferences(spec: Spec, context: z.RefinementCtx): void {
  const report = (path: string[], message: string): void =>
    context.addIssue({ code: 'custom', path, message });
  const keys = Object.keys(spec.node_configurations);
  const known = `a key of node_configurations (${keys.join(', ') || 'there is none'})`;
  const checkKey = (path: string[], key: string | undefined): void => {
    if (key !== undefined && !keys.includes(key)) report(path, `must be ${known}`);
  };
  const checkIdOrKey = (path: string[], value: string | undefined): void => {
    if (value !== undefined && !keys.includes(value) && !UUID.test(value))
      report(path, `must be a UUID or ${known}`);
  };

  checkKey(['default_node_configuration_name'], spec.default_node_configuration_name);
  checkIdOrKey(['default_node_configuration'], spec.default_node_configuration);
  for (const [key, template] of Object.entries(spec.node_templates)) {
    const { name = key, is_default } = template;
    checkKey(['node_templates', key, 'configuration_name'], template.configuration_name);
    checkIdOrKey(['node_templates', key, 'configuration_id'], template.configuration_id);
    if (is_default !== undefined && is_default !== (name === DEFAULT_TEMPLATE)) {
      report(
        ['node_templates', key, 'is_default'],
        `is true of the template named ${DEFAULT_TEMPLATE}, and of no other`,
      );
    }
  }
}

export const specSchema = fields.superRefine(checkReferences);

/** The changes to these fields since the spec was last applied. */
export function editsOf(
  { spec, previous = spec }: { spec: Spec; previous: Spec | undefined },
  fields: readonly (keyof Spec)[],
  effect: Change['effect'] = 'in-place',
): Change[] {
  return fields.flatMap((field) => diff(previous[field], spec[field], () => effect, [field]));
}
