extends: ../base/prod.yaml
name: retail-prod
labels: { team: retail }
spec:
  resource_group: retail
  config:
    network_config: { dns_prefix: retail-prod }
