kind: eks
name: checkout
connection: sandbox-eks
labels: { env: demo }
spec:
  version: '1.32'
  role_arn: arn:aws:iam::111111111111:role/eks-cluster
  vpc_config: { subnet_ids: [subnet-0a1b2c3d, subnet-4e5f6a7b] }
  access_config: { authentication_mode: API }
  node_groups:
    - node_group_name: main
      node_role_arn: arn:aws:iam::111111111111:role/eks-node
      subnet_ids: [subnet-0a1b2c3d, subnet-4e5f6a7b]
      scaling_config: { min_size: 2, max_size: 4 }
      launch_template: { name: checkout-nodes, version: '1' }
  addons: [{ addon_name: kube-proxy }, { addon_name: coredns }]
