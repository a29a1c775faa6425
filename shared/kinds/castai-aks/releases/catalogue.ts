/** The Helm releases, with the values that each needs and the order among them. */
import type { Path } from '../../../sdk/core.ts';
import type { Release } from '../../../sdk/helm/helm.ts';
import type { HelmValues } from '../../../sdk/helm/values.ts';
import type { Spec } from '../spec/spec.ts';

export const NAMESPACE = 'castai-agent';
export const OMNI_TOKEN_SECRET = 'castai-omni-agent-token';

/** The facts about the cluster that a release's values need, and that are not in the spec. */
export interface Site {
  readonly clusterId: string;
  readonly organizationId: string;
  readonly apiUrl: string;
  readonly token: string | undefined;
  /** Looked up for Omni alone. */
  readonly network?: { readonly host: string; readonly podCidr: string; readonly serviceCidr: string };
}

type PrefixOf<Field> = Field extends `${infer Prefix}_values` ? Prefix : never;

export interface Component extends Release {
  readonly chart: string;
  /** The start of its `_version` and `_values` fields. */
  readonly key: PrefixOf<keyof Spec>;
  /** The field that turns it on. Without one it is always installed. */
  readonly switch?: Extract<keyof Spec, `install_${string}`>;
  /** It is installed after those of lower waves, and beside those of its own. */
  readonly wave: number;
  /** Unless `self_managed`, CAST AI upgrades it, and may add values of its own. */
  readonly isUpgradedByCastai?: boolean;
  readonly takesLabels?: boolean;
  /** Where the cluster token goes in its values. */
  readonly tokenAt?: Path;
  /** Its pods read the token, when they start, from a Secret that is not its own. */
  readonly borrowsToken?: boolean;
  /** For those that CAST AI scales up and down: whether `autoscaler_settings` has it enabled. */
  readonly isEnabled?: (spec: Spec) => boolean | undefined;
  /** Below the user's values. */
  readonly defaults?: (spec: Spec, site: Site) => HelmValues;
  /** Above the user's values: which cluster this is, and where its token is sent. */
  readonly fixed?: (site: Site) => HelmValues;
}

/** Unless `traits` say otherwise, the chart is named like the release, and goes in the agent's namespace. */
function release(
  name: string,
  key: Component['key'],
  traits: Partial<Component> & { wave: number },
): Component {
  return { name, key, chart: name, namespace: NAMESPACE, ...traits };
}

const connected = {
  tokenAt: ['castai', 'apiKey'],
  fixed: ({ clusterId, apiUrl }: Site) => ({ castai: { clusterID: clusterId, apiURL: apiUrl } }),
};

const throughController = {
  wave: 2,
  isUpgradedByCastai: true,
  borrowsToken: true,
  defaults: () => ({
    castai: { apiKeySecretRef: 'castai-cluster-controller', configMapRef: 'castai-cluster-controller' },
  }),
};

export const KVISOR_SCANS = {
  'kube-linter-enabled': true,
  'image-scan-enabled': true,
  'kube-bench-enabled': true,
};

export const AGENT: Component = release('castai-agent', 'agent', {
  wave: 0,
  takesLabels: true,
  tokenAt: ['apiKey'],
  defaults: () => ({ replicaCount: 2, provider: 'aks', createNamespace: false }),
  fixed: ({ apiUrl }) => ({ apiURL: apiUrl }),
});

export const OMNI: Component = release('castai-omni-agent', 'omni', {
  chart: 'omni-agent',
  namespace: 'castai-omni',
  switch: 'install_omni',
  wave: 3,
  borrowsToken: true,
  defaults: (spec, { network }) => ({
    castai: {
      grpcAddr: spec.kvisor_grpc_addr,
      apiKeySecretRef: OMNI_TOKEN_SECRET,
      clusterName: spec.aks_cluster_name,
    },
    edgeCluster: { storageProvider: '', loadBalancerProvider: '' },
    liqo: {
      enabled: true,
      apiServer: { address: `https://${network?.host}` },
      discovery: { config: { clusterID: spec.aks_cluster_name } },
      ipam: {
        podCIDRs: [network?.podCidr],
        serviceCIDR: network?.serviceCidr,
        pools: ['10.0.0.0/8', '192.168.0.0/16', '172.16.0.0/12'],
      },
      telemetry: { enabled: false },
      networking: { fabric: { config: { gatewayMasqueradeBypass: true } } },
      virtualKubelet: { virtualNode: { extra: { labels: { 'kubernetes.azure.com/managed': 'false' } } } },
    },
  }),
  fixed: ({ apiUrl, organizationId, clusterId }) => ({
    castai: { apiUrl, organizationID: organizationId, clusterID: clusterId },
  }),
});

/** In the order of their waves. */
export const COMPONENTS: readonly Component[] = [
  AGENT,
  release('castai-kvisor', 'kvisor', {
    switch: 'install_security_agent',
    wave: 0,
    isUpgradedByCastai: true,
    tokenAt: connected.tokenAt,
    defaults: (spec) => ({
      castai: { grpcAddr: spec.kvisor_grpc_addr },
      controller: {
        extraArgs: {
          'kube-bench-cloud-provider': 'aks',
          ...(spec.kvisor_controller_extra_args ? {} : KVISOR_SCANS),
        },
      },
    }),
    fixed: ({ clusterId }) => ({ castai: { clusterID: clusterId } }),
  }),
  release('cluster-controller', 'cluster_controller', {
    ...connected,
    chart: 'castai-cluster-controller',
    wave: 1,
    isUpgradedByCastai: true,
    takesLabels: true,
    defaults: () => ({ aks: { enabled: true } }),
  }),
  release('castai-evictor', 'evictor', {
    wave: 1,
    isUpgradedByCastai: true,
    takesLabels: true,
    isEnabled: (spec) => spec.autoscaler_settings?.node_downscaler?.evictor?.enabled,
    defaults: () => ({ 'castai-evictor-ext': { enabled: false } }),
  }),
  release('castai-pod-pinner', 'pod_pinner', {
    ...connected,
    wave: 1,
    isUpgradedByCastai: true,
    takesLabels: true,
    isEnabled: (spec) => spec.autoscaler_settings?.unschedulable_pods?.pod_pinner?.enabled,
    defaults: (spec) => ({ castai: { grpcURL: spec.grpc_url } }),
  }),
  release('castai-spot-handler', 'spot_handler', {
    wave: 1,
    takesLabels: true,
    borrowsToken: true,
    defaults: () => ({ castai: { provider: 'azure' }, createNamespace: false }),
    fixed: connected.fixed,
  }),
  release('castai-live', 'live', { ...connected, switch: 'install_live', wave: 1 }),
  release('castai-evictor-ext', 'evictor_ext', { wave: 2 }),
  release('castai-workload-autoscaler', 'workload_autoscaler', {
    ...throughController,
    switch: 'install_workload_autoscaler',
  }),
  release('castai-workload-autoscaler-exporter', 'workload_autoscaler_exporter', {
    ...throughController,
    switch: 'install_workload_autoscaler_exporter',
  }),
  release('castai-pod-mutator', 'pod_mutator', {
    ...connected,
    switch: 'install_pod_mutator',
    wave: 2,
    isUpgradedByCastai: true,
    takesLabels: true,
    defaults: ({ organization_id }) =>
      organization_id ? { castai: { organizationID: organization_id } } : {},
  }),
  release('castai-ai-optimizer-proxy', 'ai_optimizer', {
    ...connected,
    switch: 'install_ai_optimizer',
    wave: 2,
    isUpgradedByCastai: true,
    takesLabels: true,
  }),
  OMNI,
];

export function isSwitchedOn(component: Component, spec: Spec): boolean {
  return component.switch === undefined || spec[component.switch];
}

/** Omni is skipped when `self_managed`. One that is already installed is then left as it is. */
export function wantedComponents(spec: Spec): Component[] {
  return COMPONENTS.filter(
    (component) => isSwitchedOn(component, spec) && !(component === OMNI && spec.self_managed),
  );
}

export function isAwaited({ key }: Component, spec: Spec): boolean {
  return key !== 'kvisor' || spec.kvisor_wait;
}
