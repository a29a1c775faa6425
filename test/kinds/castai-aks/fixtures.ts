import type { CastaiAksSimulator } from '../../../shared/kinds/castai-aks/simulator/simulator.ts';

export const SUBSCRIPTION = '11111111-1111-4111-8111-111111111111';
export const SUBNET = `/subscriptions/${SUBSCRIPTION}/resourceGroups/shop/providers/Microsoft.Network/virtualNetworks/shop/subnets/nodes`;

export const BASE = {
  aks_cluster_name: 'shop',
  aks_cluster_region: 'westeurope',
  subscription_id: SUBSCRIPTION,
  tenant_id: '22222222-2222-4222-8222-222222222222',
  resource_group: 'shop',
  node_resource_group: 'shop-nodes',
  install_live: false,
};

export const EVERY_COMPONENT = {
  install_live: true,
  install_security_agent: true,
  install_workload_autoscaler: true,
  install_workload_autoscaler_exporter: true,
  install_pod_mutator: true,
  install_ai_optimizer: true,
};

/** Every cluster token and client secret that the simulator holds now. */
export function issuedSecrets({ world }: CastaiAksSimulator) {
  return [
    ...world.registrations.all().flatMap(({ tokens }) => tokens),
    ...world.applications.all().flatMap(({ passwords }) => passwords.map(({ secretText }) => secretText)),
  ];
}
