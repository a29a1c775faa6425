# With SLIPWAY_KINDS=examples/custom-kind/kind.ts set, for `slipway serve --sandbox` too.
kind: acme
name: shop
connection: sandbox-acme
spec:
  version: '1.30'
  nodes: 3
