# Raises the limit on cores, and adds a template for spot nodes and the workload autoscaler with a policy.
kind: castai-aks
name: shop
connection: sandbox-castai-aks
labels: { env: demo }
spec:
  aks_cluster_name: shop
  aks_cluster_region: westeurope
  subscription_id: 11111111-1111-4111-8111-111111111111
  tenant_id: 22222222-2222-4222-8222-222222222222
  resource_group: shop
  node_resource_group: MC_shop_shop_westeurope
  wait_for_cluster_ready: true
  agent_version: 0.120.0
  node_configurations:
    general:
      subnets:
        - /subscriptions/11111111-1111-4111-8111-111111111111/resourceGroups/shop/providers/Microsoft.Network/virtualNetworks/shop/subnets/nodes
  default_node_configuration_name: general
  autoscaler_settings:
    enabled: true
    unschedulable_pods: { enabled: true }
    cluster_limits: { cpu: { max_cores: 128 } }
  node_templates:
    spot:
      configuration_name: general
      constraints: { spot: true, use_spot_fallbacks: true, min_cpu: 4, max_cpu: 32 }
  install_workload_autoscaler: true
  workload_scaling_policies:
    services:
      management_option: MANAGED
      cpu: { apply_threshold_strategy: { type: DEFAULT_ADAPTIVE } }
