extends: aks.yaml
labels: { env: prod }
spec:
  # A list replaces the base's.
  nodepool:
    - { name: system, mode: SYSTEM, count: 3, vm_size: Standard_D4s_v5 }
    - { name: apps, mode: USER, count: 3, vm_size: Standard_D8s_v5 }
lifecycle:
  deletion_protection: true
  approval: true
  maintenance_window: { start: 0 2 * * 0, duration: 4h, time_zone: UTC }
