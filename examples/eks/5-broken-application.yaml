# All that a gated upgrade needs, for a cluster that Terraform or eksctl goes on owning. The demo has this version
# break the application. The check fails while the nodes are still old, so only the control plane has to go back.
kind: eks
name: checkout
connection: sandbox-eks
labels: { env: demo }
spec: { manage: versions, version: '1.34' }
lifecycle:
  upgrade:
    soak: 30s # this and the check's times are short for the sandbox
    checks:
      - name: storefront
        interval: 10s
        workloads: { namespaces: [shop], ready_within: 0s }
