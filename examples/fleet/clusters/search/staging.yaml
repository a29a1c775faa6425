extends: ../base/staging.yaml
name: search-staging
labels: { team: search }
spec:
  resource_group: search
  config:
    network_config: { dns_prefix: search-staging }
