export const role = (name: string) => `arn:aws:iam::111111111111:role/${name}`;
export const SUBNETS = ['subnet-0a1b2c3d', 'subnet-4e5f6a7b'];
export const VIEW_POLICY = 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSViewPolicy';
export const EDIT_POLICY = 'arn:aws:eks::aws:cluster-access-policy/AmazonEKSEditPolicy';

export function group(name: string, more: object = {}) {
  return {
    node_group_name: name,
    node_role_arn: role('node'),
    subnet_ids: SUBNETS,
    scaling_config: { min_size: 1, max_size: 4, desired_size: 2 },
    ...more,
  };
}

export function specWith(more: object = {}) {
  return {
    version: '1.32',
    role_arn: role('cluster'),
    vpc_config: { subnet_ids: SUBNETS },
    access_config: { authentication_mode: 'API' },
    node_groups: [group('main')],
    addons: [{ addon_name: 'kube-proxy' }],
    ...more,
  };
}
