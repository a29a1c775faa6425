export const NAME = 'shop';

export const system = { name: 'system', mode: 'SYSTEM', count: 2, vm_size: 'Standard_D4s_v5' };
export const apps = { name: 'apps', mode: 'USER', count: 3, vm_size: 'Standard_D8s_v5' };

export function subnet(name: string, network = 'main') {
  return `/subscriptions/s/resourceGroups/r/providers/Microsoft.Network/virtualNetworks/${network}/subnets/${name}`;
}

/** A valid spec with these members, those of `config` being added to the required ones. */
export function specWith({ config = {}, ...rest }: any = {}) {
  return {
    credential_name: 'azure',
    subscription_id: 'subscription',
    resource_group: 'retail',
    nodepool: [system, apps],
    ...rest,
    config: {
      location: 'westeurope',
      kubernetes_version: '1.29',
      network_config: { dns_prefix: 'shop' },
      ...config,
    },
  };
}

export function manifest({ lifecycle, ...spec }: any = {}) {
  return { kind: 'tanzu-aks', name: NAME, connection: 'sandbox-tanzu-aks', lifecycle, spec: specWith(spec) };
}

export function onVersion(kubernetes_version: string, config = {}) {
  return { config: { kubernetes_version, ...config } };
}
