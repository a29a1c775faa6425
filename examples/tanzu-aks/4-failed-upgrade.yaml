# The demo tells the simulator to fail this upgrade before the version has moved, so the cluster
# comes back on 1.30. Without that fault, it is an ordinary upgrade.
kind: tanzu-aks
name: storefront
connection: sandbox-tanzu-aks
labels: { env: demo }
spec:
  credential_name: azure-prod
  subscription_id: 00000000-0000-0000-0000-000000000000
  resource_group: retail
  wait_for_kubeconfig: true
  config:
    location: westeurope
    kubernetes_version: '1.31'
    network_config:
      dns_prefix: storefront
      network_plugin: azure
      network_plugin_mode: overlay
  nodepool:
    - { name: system, mode: SYSTEM, count: 2, vm_size: Standard_D4s_v5 }
    - { name: web, mode: USER, count: 4, vm_size: Standard_D8s_v5 }
    - name: batch
      mode: USER
      count: 1
      vm_size: Standard_D8s_v5
      scale_set_priority: SPOT
      auto_scaling_config: { enable: true, min_count: 1, max_count: 10 }
