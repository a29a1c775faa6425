# What every cluster has in common. The connection comes with `slipway serve --sandbox`.
kind: tanzu-aks
connection: sandbox-tanzu-aks
spec:
  credential_name: azure
  subscription_id: 00000000-0000-0000-0000-000000000000
  config:
    location: westeurope
    kubernetes_version: '1.29'
    network_config: { network_plugin: azure, network_plugin_mode: overlay }
  nodepool:
    - { name: system, mode: SYSTEM, count: 1, vm_size: Standard_D4s_v5 }
    - { name: apps, mode: USER, count: 1, vm_size: Standard_D4s_v5 }
