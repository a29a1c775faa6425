/** A spec is the inputs of the module castai/aks/castai. State has no inputs, only what they made. */
import { mapStrings } from '../../../sdk/core.ts';
import {
  blockOf,
  isMapping,
  itemsOf,
  mapBlocks,
  textOf,
  Unknown,
  type Attributes,
  type Cluster,
  type Draft,
  type DraftContext,
  type Findings,
  type Importer,
  type Resource,
} from '../../../sdk/importer/contract.ts';
import { generateHint, importBlock, requireOutput, terraformName } from '../../../sdk/importer/terraform.ts';
import { COMPONENTS } from '../releases/catalogue.ts';
import { asOfVersion } from './module-versions.ts';
import { releaseInputs } from './releases.ts';

const TYPE = 'castai_aks_cluster';
/** The resources behind each map of the spec. */
const COLLECTIONS = {
  node_configurations: 'castai_node_configuration',
  node_templates: 'castai_node_template',
  workload_scaling_policies: 'castai_workload_scaling_policy',
};
const DEFAULT_CONFIGURATION = 'castai_node_configuration_default';
const AUTOSCALER = 'castai_autoscaler';
const GROUP_OF_SCOPE = /^\/subscriptions\/[^/]+\/resourceGroups\/([^/]+)$/i;
/** The module's README points its own inputs at this output, which maps a name to an id. */
const CONFIGURATIONS_OUTPUT = 'castai_node_configurations';

const AFTER_GENERATING = [
  'Delete each attribute that is empty, and compute_optimized and storage_optimized.',
  "Write back in what it deprecates, such as a policy's min and max, or Terraform resets that.",
];

export const importer: Importer = {
  resourceTypes: [TYPE],
  // By its name in the registry, or by its repository.
  modules: [
    { type: 'castai/aks/castai', source: /(^|\/)castai\/aks\/castai$|castai\/terraform-castai-aks\b/ },
  ],
  unset: {
    'constraints.*': 0,
    'gpu.*': 0,
    idle_timeout_in_minutes: 0,
    is_default: false,
    bare_metal: 'unspecified',
    only_if_original_exist: false,
    only_if_original_lower: false,
  },
  unsent: { 'cpu.max': 0, 'memory.max': 0 },
  idOutput: 'cluster_id',
  export: exportCastai,
  draft: (attributes, context) =>
    context.resource.type === TYPE ? fromResources(attributes, context) : fromInputs(attributes, context),
};

function fromInputs(
  { api_url, castai_api_token: _token, ...inputs }: Attributes,
  { resource, moduleVersion, findings }: DraftContext,
): Draft {
  function withOwnKeys(value: unknown): unknown {
    if (value instanceof Unknown) {
      const name = ownConfiguration(value.reference ?? [], resource.address);
      const configurations = Object.entries(blockOf(inputs.node_configurations));
      return configurations.find(([key, each]) => (blockOf(each).name ?? key) === name)?.[0] ?? value;
    }
    return mapValues(value, withOwnKeys);
  }
  const spec = blockOf(withOwnKeys(asOfVersion(inputs, moduleVersion, findings)));
  const policies = mapValues(spec.workload_scaling_policies, (policy) => mapBlocks(policy, asMeant));
  return {
    name: inputs.aks_cluster_name,
    spec: { ...spec, workload_scaling_policies: policies },
    connection: connectionFor(api_url),
  };
}

/** The name in `module.cast[0].castai_node_configurations["main"]`, if that is the instance at `address`. */
function ownConfiguration(reference: readonly string[], address: string): string | undefined {
  const [root, module, ...keys] = reference.slice(0, -2);
  const [output, name] = reference.slice(-2);
  if (root !== 'module' || output !== CONFIGURATIONS_OUTPUT || keys.length > 1) return undefined;
  const endings = keys.length === 0 ? [''] : keys.flatMap((key) => [`[${key}]`, `["${key}"]`]);
  return endings.some((ending) => address.endsWith(`module.${module}${ending}`)) ? name : undefined;
}

function mapValues(value: unknown, rewrite: (item: unknown) => unknown): unknown {
  if (!isMapping(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, rewrite(item)]));
}

function fromResources(attributes: Attributes, { resource, source, findings }: DraftContext): Draft {
  const { id, name, region, client_id, client_secret, federation_id, http_proxy_config, ...rest } =
    attributes;
  const { cluster_token, credentials_id: _credentials, organization_id: _organization, ...others } = rest;
  const isModule = resource.module !== '' && resource.address.endsWith(`${TYPE}.castai_cluster`);
  const siblings = source.resources.filter(
    ({ module }) => module === resource.module || (isModule && module.startsWith(`${resource.module}.`)),
  );
  const isAlone = siblings.filter(({ type }) => type === TYPE).length === 1;

  const own = source.resources
    .filter(({ type }) => type.startsWith('castai_') && type !== TYPE)
    .filter((each) => id !== undefined && each.attributes.cluster_id === id);
  const settings = settingInputs(own, findings);
  const releases = releaseInputs(isAlone ? siblings : [], findings);
  const azure = isAlone ? azureInputs(siblings, others.node_resource_group) : {};
  if (source.format !== 'state')
    findings.unresolved(
      [],
      'is one of several resources that make up a cluster here, and only state ties them together',
    );
  if (azure.resource_group === undefined)
    findings.unresolved(
      ['resource_group'],
      "is in no role that Terraform made; give the AKS cluster's resource group",
    );

  const parts = [...settings.parts, ...releases.parts];
  const outside = parts
    .map(({ address }) => address)
    .filter((each) => !each.startsWith(`${resource.module}.`));
  return {
    name,
    id: textOf(id),
    spec: {
      ...others,
      ...blockOf(http_proxy_config),
      aks_cluster_name: name,
      aks_cluster_region: region,
      authentication_method: textOf(federation_id) === undefined ? undefined : 'workload_identity',
      // The identity that Terraform made stays in use, so Slipway makes none.
      identity: { client_id, client_secret, federation_id },
      wait_for_cluster_ready: siblings.some(({ address }) =>
        address.includes('null_resource.wait_for_cluster'),
      ),
      ...azure,
      ...releases.inputs,
      ...settings.inputs,
    },
    parts,
    addresses: isModule ? [resource.module, ...outside] : undefined,
    sensitive: [
      ...[client_secret, cluster_token].flatMap((text) => textOf(text) ?? []),
      ...releases.secrets,
    ].map((text) => ({ text, byAssociation: false })),
    connection: connectionFor(releases.apiUrl),
  };
}

/** The role is defined on the cluster's resource group, and can be assigned on each of the others. */
function azureInputs(resources: readonly Resource[], nodeGroup: unknown): Attributes {
  const role = resources
    .filter(({ type }) => type === 'azurerm_role_definition')
    .find(({ attributes }) => /^cast/i.test(textOf(attributes.name) ?? ''))?.attributes;
  const groupOf = (scope: unknown): string | undefined => GROUP_OF_SCOPE.exec(textOf(scope) ?? '')?.[1];
  const usual = mapStrings([groupOf(role?.scope), nodeGroup], (group) => group.toLowerCase());
  return {
    resource_group: groupOf(role?.scope),
    additional_resource_groups: itemsOf(role?.assignable_scopes).filter(
      (scope) => !usual.includes(groupOf(scope)?.toLowerCase() ?? scope),
    ),
  };
}

function connectionFor(apiUrl: unknown): Attributes {
  return { endpoint: textOf(apiUrl), azure: { tenant_id: '', client_id: '', client_secret: '' } };
}

/** Rebuilds the module's node configurations, templates and policies from the resources that have the cluster's id. */
function settingInputs(
  resources: readonly Resource[],
  findings: Findings,
): { inputs: Attributes; parts: Resource[] } {
  const known: string[] = [...Object.values(COLLECTIONS), DEFAULT_CONFIGURATION, AUTOSCALER];
  for (const { address } of resources.filter(({ type }) => !known.includes(type)))
    findings.warn([], `Slipway has nothing like ${address}, so it is left out`);

  const all = (type: string): Attributes[] =>
    resources.filter((resource) => resource.type === type).map(({ attributes }) => attributes);
  const byName = (type: string, rewrite: (attributes: Attributes) => Attributes): Attributes =>
    Object.fromEntries(
      all(type).map(({ id: _id, cluster_id: _cluster, name, ...rest }) => [String(name), rewrite(rest)]),
    );
  const configurations = all(COLLECTIONS.node_configurations);
  const nameOf = (id: unknown): unknown => configurations.find((each) => each.id === id)?.name;

  const defaultId = all(DEFAULT_CONFIGURATION)[0]?.configuration_id;
  const [autoscaler] = all(AUTOSCALER);
  if (textOf(autoscaler?.autoscaler_policies_json) !== undefined)
    findings.warn(
      ['autoscaler_policies_json'],
      'is left out, and CAST AI keeps its policies; use autoscaler_settings',
    );

  return {
    parts: resources.filter(({ type }) => known.includes(type)),
    inputs: {
      node_configurations: byName(COLLECTIONS.node_configurations, ({ aks, ...rest }) => {
        const { ephemeral_os_disk, ...azure } = blockOf(aks);
        return { ...rest, ...azure, aks_ephemeral_os_disk: ephemeral_os_disk };
      }),
      default_node_configuration_name: nameOf(defaultId),
      default_node_configuration: nameOf(defaultId) === undefined ? defaultId : undefined,
      node_templates: byName(COLLECTIONS.node_templates, ({ configuration_id: id, ...rest }) => ({
        ...rest,
        ...(nameOf(id) === undefined ? { configuration_id: id } : { configuration_name: nameOf(id) }),
      })),
      autoscaler_settings: autoscaler?.autoscaler_settings,
      workload_scaling_policies: byName(COLLECTIONS.workload_scaling_policies, asMeant),
    },
  };
}

function asMeant(policy: Attributes): Attributes {
  const resourceOf = (resource: Attributes): Attributes => ({
    ...withPlainBounds(resource),
    apply_threshold_strategy: mapBlocks(resource.apply_threshold_strategy, withOwnParameters),
  });
  return { ...policy, cpu: mapBlocks(policy.cpu, resourceOf), memory: mapBlocks(policy.memory, resourceOf) };
}

/** The provider ignores the parameters of the other types, and state has a 0 for each of them. */
function withOwnParameters(strategy: Attributes): Attributes {
  const { percentage, numerator, denominator, exponent, ...rest } = strategy;
  if (rest.type === 'PERCENTAGE') return { ...rest, percentage };
  return rest.type === 'CUSTOM_ADAPTIVE' ? { ...rest, numerator, denominator, exponent } : rest;
}

/** Newer providers read `min` and `max` back as `constraints`. Those of another sort stay, to be reported. */
function withPlainBounds({ constraints, ...policy }: Attributes): Attributes {
  const bounds = blockOf(constraints);
  const [min, max] = [blockOf(bounds.min), blockOf(bounds.max)];
  const isRelative = [min, max].some((bound) => Boolean(bound.percentage_of_original));
  if (itemsOf(constraints).length === 0) return policy;
  return {
    ...policy,
    min: min.constant ?? policy.min,
    max: max.constant ?? policy.max,
    ...(isRelative && { constraints }),
  };
}

/** One block for each part that Terraform's providers can import. */
function exportCastai(cluster: Cluster, warn: (message: string) => void): string {
  const { name, spec, outputs } = cluster;
  const id = requireOutput(cluster, 'cluster_id');
  const address = (type: string, part: string): string => `${type}.${terraformName(`${name}_${part}`)}`;
  warn(
    `the CAST AI provider cannot import castai_aks_cluster, so refer to the cluster by its id, ${id}. ` +
      'The Azure identity has no block either',
  );
  const entries = Object.entries(COLLECTIONS).flatMap(([field, type]) =>
    Object.entries(blockOf(spec[field])).map(([key, entry]) =>
      importBlock(address(type, key), `${id}/${textOf(blockOf(entry).name) ?? key}`),
    ),
  );
  const releases = COMPONENTS.filter((component) => component.name in blockOf(outputs.releases)).map(
    (component) =>
      importBlock(address('helm_release', component.key), `${component.namespace}/${component.name}`),
  );
  const blocks = [importBlock(address(AUTOSCALER, 'policies'), id), ...entries, ...releases];
  return `${generateHint(AFTER_GENERATING)}\n${blocks.join('\n\n')}`;
}
