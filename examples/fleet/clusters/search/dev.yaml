extends: ../base/dev.yaml
name: search-dev
labels: { team: search }
spec:
  resource_group: search
  config:
    network_config: { dns_prefix: search-dev }
