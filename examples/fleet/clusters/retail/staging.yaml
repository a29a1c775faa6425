extends: ../base/staging.yaml
name: retail-staging
labels: { team: retail }
spec:
  resource_group: retail
  config:
    network_config: { dns_prefix: retail-staging }
