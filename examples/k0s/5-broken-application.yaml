# The demo has this version break the application, while k0s and every node stay healthy. The check stops the
# upgrade after its first host, and Slipway rolls it back. Without that fault, it is an ordinary upgrade.
kind: k0s
name: edge
connection: sandbox-k0s
labels: { env: demo }
spec:
  version: v1.34.3+k0s.0
  wait_timeout: 20s # simulated hosts are quick; leave it out for real ones
  config:
    spec:
      telemetry: { enabled: false }
  hosts:
    - role: controller
      ssh: { address: 192.0.2.1 }
    - role: worker
      ssh: { address: 192.0.2.11, user: debian } # with sudo
    - role: worker
      ssh: { address: 192.0.2.12, user: alpine } # Alpine on arm64, with doas and OpenRC
      install_flags: [--labels=zone=b]
  manifests:
    - { apiVersion: v1, kind: Namespace, metadata: { name: apps } }
lifecycle:
  upgrade:
    checks:
      - name: storefront
        interval: 10s # these two are short for the sandbox; real pods need longer
        workloads: { namespaces: [shop], ready_within: 0s }
