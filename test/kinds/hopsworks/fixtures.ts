import { createBody } from '../../../shared/kinds/hopsworks/mapping.ts';
import { specSchema } from '../../../shared/kinds/hopsworks/spec/spec.ts';

export const AWS = {
  head: { instance_type: 'm5.2xlarge' },
  rondb: { single_node: { instance_type: 't3a.xlarge' } },
  aws_attributes: {
    region: 'us-east-2',
    instance_profile_arn: 'arn:aws:iam::123456789012:instance-profile/hopsworks',
    bucket: { name: 'features-data' },
  },
};

export const AZURE = {
  ssh_key: 'operator',
  head: { instance_type: 'Standard_D8_v3' },
  rondb: { single_node: { instance_type: 'Standard_D4s_v4' } },
  azure_attributes: {
    location: 'northeurope',
    resource_group: 'features',
    user_assigned_managed_identity: 'hopsworks',
    container: { storage_account: 'featuresdata' },
    acr_registry_name: 'featuresimages',
  },
};

export const GCP = {
  head: { instance_type: 'e2-standard-8' },
  rondb: { single_node: { instance_type: 'e2-highmem-4' } },
  gcp_attributes: {
    project_id: 'features',
    region: 'europe-north1',
    zone: 'europe-north1-a',
    service_account_email: 'hopsworks@features.example',
    bucket: { name: 'features-data' },
  },
};

export const RONDB_CLUSTER = {
  management_nodes: { instance_type: 't3a.medium' },
  data_nodes: { instance_type: 't3a.xlarge' },
  mysql_nodes: { instance_type: 't3a.large' },
};

export function manifest(spec = {}, base: object = AWS) {
  return { kind: 'hopsworks', name: 'features', connection: 'sandbox-hopsworks', spec: { ...base, ...spec } };
}

export function onAws(attributes) {
  return { aws_attributes: { ...AWS.aws_attributes, ...attributes } };
}

export function workers(count, more = {}) {
  return [{ instance_type: 'm5.xlarge', count, ...more }];
}

export function autoscale(more = {}) {
  return { non_gpu_workers: { instance_type: 'm5.xlarge', ...more } };
}

/** The create request for a spec, as it travels. */
export function requestFor(written, { marker = 'someone-else', ...identity } = {}) {
  const spec = specSchema.parse(written);
  const defaults = { name: 'features', version: spec.version ?? '3.7.0' };
  return JSON.parse(JSON.stringify(createBody({ ...spec, ...defaults, ...identity }, marker)));
}
