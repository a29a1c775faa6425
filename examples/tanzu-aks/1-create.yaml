# An AKS cluster with a system pool and a user pool.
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
    kubernetes_version: '1.29'
    network_config:
      dns_prefix: storefront
      network_plugin: azure
      network_plugin_mode: overlay
  nodepool:
    - { name: system, mode: SYSTEM, count: 2, vm_size: Standard_D4s_v5 }
    - { name: web, mode: USER, count: 2, vm_size: Standard_D8s_v5 }
