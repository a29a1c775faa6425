extends: aks.yaml
labels: { env: staging }
lifecycle:
  drift: { mode: repair }
