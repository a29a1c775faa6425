/** Rebuilds the module's Helm inputs from the releases in state. */
import { sameJson, withValueAt } from '../../../sdk/core.ts';
import { pathOfSet, valueOfSet } from '../../../sdk/helm/values.ts';
import {
  blockOf,
  itemsOf,
  textOf,
  type Attributes,
  type Findings,
  type Resource,
} from '../../../sdk/importer/contract.ts';
import { COMPONENTS, KVISOR_SCANS, OMNI, type Component } from '../releases/catalogue.ts';

type Sets = ReadonlyMap<string, string>;

interface Release {
  readonly component: Component;
  readonly resource: Resource;
  readonly sets: Sets;
}

const LABEL = 'podLabels.';
const USUAL_KVISOR_ARGUMENTS = Object.fromEntries(Object.keys(KVISOR_SCANS).map((name) => [name, 'true']));

/** What the module sets by itself, as Slipway does, or from an input that is rebuilt below. */
const MODULES_OWN = [
  /^(castai\.)?(apiKey|apiURL|clusterID|organizationID|grpcURL|grpcAddr)=/,
  /^(replicaCount=0|createNamespace=false|managedByCASTAI=false|castai-evictor-ext\.enabled=false)$/,
  /^(provider=aks|castai\.provider=azure|aks\.enabled=true)$/,
  /^castai\.(apiKeySecretRef|configMapRef)=castai-cluster-controller$/,
  /^controller\.extraArgs\./,
];

export function releaseInputs(
  resources: readonly Resource[],
  findings: Findings,
): { inputs: Attributes; parts: Resource[]; apiUrl: string | undefined; secrets: string[] } {
  const charts = resources.filter(({ type }) => type === 'helm_release');
  const releases = COMPONENTS.flatMap((component): Release[] => {
    const resource = charts.find(({ attributes }) => attributes.name === component.name);
    if (!resource) return [];
    const { set, set_sensitive } = resource.attributes;
    return [{ component, resource, sets: new Map([...pairsIn(set), ...pairsIn(set_sensitive)]) }];
  });
  const release = (key: Component['key']): Release | undefined =>
    releases.find((each) => each.component.key === key);
  const setsOf = (key: Component['key']): Sets => release(key)?.sets ?? new Map();
  if (!release('agent'))
    findings.warn(
      [],
      'has no Helm release of the agent beside it, so the components have their default settings',
    );
  const lacking = COMPONENTS.filter(({ key, switch: flag }) => !flag && !release(key)).map(
    ({ name }) => name,
  );
  if (release('agent') && lacking.length > 0)
    findings.warn([], `has no Helm release of ${lacking.join(' or ')}, which the next apply installs`);

  // The evictor's extension gets the sets that all releases share, and no others.
  const shared = setsOf('evictor_ext');
  const isSelfManaged = releases.some(({ sets }) => sets.get('managedByCASTAI') === 'false');
  const ownSets = (key: Component['key'], prefix: string): Record<string, string> => {
    const own = [...setsOf(key)].filter(([name]) => name.startsWith(prefix) && !shared.has(name));
    return Object.fromEntries(own.map(([name, value]) => [unescaped(name.slice(prefix.length)), value]));
  };
  const labels = ownSets('agent', LABEL);
  const { 'kube-bench-cloud-provider': _cloud, ...kvisorArguments } = ownSets(
    'kvisor',
    'controller.extraArgs.',
  );
  const kvisor = release('kvisor')?.resource;
  const hasOwnArguments = kvisor && !sameJson(kvisorArguments, USUAL_KVISOR_ARGUMENTS);

  const inputs: Attributes = {
    self_managed: isSelfManaged,
    castai_components_labels: labels,
    castai_components_sets: Object.fromEntries(shared),
    grpc_url: setsOf('pod_pinner').get('castai.grpcURL'),
    kvisor_grpc_addr: setsOf('kvisor').get('castai.grpcAddr'),
    kvisor_wait: kvisor?.attributes.wait,
    kvisor_controller_extra_args: hasOwnArguments ? kvisorArguments : undefined,
    organization_id: setsOf('pod_mutator').get('castai.organizationID'),
  };
  for (const { key, switch: flag } of COMPONENTS) if (flag) inputs[flag] = release(key) !== undefined;
  for (const each of releases) {
    const { key, isUpgradedByCastai } = each.component;
    // Of a release that CAST AI upgrades, the version in state is only the one that was last seen.
    if (isSelfManaged || !isUpgradedByCastai) inputs[`${key}_version`] = each.resource.attributes.version;
    if (each.component !== OMNI) inputs[`${key}_values`] = valuesOf(each, shared, labels, findings);
  }
  return {
    inputs,
    parts: releases.map(({ resource }) => resource),
    apiUrl: setsOf('agent').get('apiURL'),
    secrets: releases.flatMap(({ resource }) =>
      pairsIn(resource.attributes.set_sensitive).map(([, value]) => value),
    ),
  };
}

/** The release's own documents, and one more for the sets that no input accounts for. */
function valuesOf(
  { component, resource, sets }: Release,
  shared: Sets,
  labels: Attributes,
  findings: Findings,
): unknown[] {
  const field = `${component.key}_values`;
  if (itemsOf(resource.attributes.set_list).length > 0)
    findings.unresolved([field], `lacks the set_list of ${resource.address}; add it as values`);
  const isAccountedFor = (name: string, value: string): boolean =>
    shared.get(name) === value ||
    (name.startsWith(LABEL) && labels[unescaped(name.slice(LABEL.length))] === value) ||
    (component.key === 'agent' && name === 'replicaCount' && value === '2') ||
    MODULES_OWN.some((pattern) => pattern.test(`${name}=${value}`));
  const hidden = new Set(pairsIn(resource.attributes.set_sensitive).map(([name]) => name));
  let extra = {};
  for (const [name, value] of [...sets].filter((set) => !isAccountedFor(...set)))
    extra = withValueAt(extra, pathOfSet(name), hidden.has(name) ? value : valueOfSet(value));
  return [...itemsOf(resource.attributes.values), ...(Object.keys(extra).length > 0 ? [extra] : [])];
}

function pairsIn(blocks: unknown): [name: string, value: string][] {
  return itemsOf(blocks)
    .map(blockOf)
    .map(({ name, value }) => [textOf(name) ?? '', textOf(value) ?? '']);
}

function unescaped(name: string): string {
  return name.replace(/\\(.)/g, '$1');
}
