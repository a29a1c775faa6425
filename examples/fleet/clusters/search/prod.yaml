extends: ../base/prod.yaml
name: search-prod
labels: { team: search }
spec:
  resource_group: search
  config:
    network_config: { dns_prefix: search-prod }
