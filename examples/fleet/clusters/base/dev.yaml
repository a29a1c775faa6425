extends: aks.yaml
labels: { env: dev }
