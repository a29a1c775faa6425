extends: ../base/dev.yaml
name: retail-dev
labels: { team: retail }
spec:
  resource_group: retail
  config:
    network_config: { dns_prefix: retail-dev }
