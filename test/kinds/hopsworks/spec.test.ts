import { describe, expect, test } from 'vitest';
import * as z from 'zod';
import { connectionSchema } from '../../../shared/kinds/hopsworks/connection.ts';
import { specSchema } from '../../../shared/kinds/hopsworks/spec/spec.ts';
import { describeViolation } from '../../../shared/model/errors.ts';
import { check } from '../../../shared/model/validation.ts';
import { autoscale, AWS, AZURE, GCP, onAws, RONDB_CLUSTER, workers } from './fixtures.ts';

function violationsOf(spec) {
  const checked = check(specSchema, spec);
  return checked.valid ? [] : checked.violations.map(describeViolation);
}

const rondb = (members) => ({ ...AWS, rondb: { ...RONDB_CLUSTER, ...members } });
const azure = (attributes) => ({ ...AZURE, azure_attributes: { ...AZURE.azure_attributes, ...attributes } });

describe('defaults', () => {
  test("are the Terraform provider's", () => {
    const spec = { ...rondb({}), workers: [{ instance_type: 'm5.xlarge', spot_config: {} }] };
    expect(specSchema.parse(spec)).toMatchObject({
      head: { disk_size: 512, ha_enabled: false },
      workers: [
        { disk_size: 512, count: 1, spot_config: { max_price_percent: 100, fall_back_on_demand: true } },
      ],
      rondb: {
        management_nodes: { disk_size: 30, count: 1 },
        data_nodes: { disk_size: 512, count: 2 },
        mysql_nodes: { disk_size: 128, count: 1, arrow_flight_with_duckdb: false },
        configuration: { ndbd_default: { replication_factor: 2 } },
      },
      open_ports: { feature_store: false, online_feature_store: false, kafka: false, ssh: false },
      update_state: 'none',
      backup_retention_period: 0,
      issue_lets_encrypt_certificate: true,
      attach_public_ip: true,
      managed_users: true,
      os: 'ubuntu',
    });
    expect(specSchema.parse({ ...AWS, autoscale: autoscale() }).autoscale).toEqual(
      autoscale({
        disk_size: 512,
        min_workers: 0,
        max_workers: 10,
        standby_workers: 0.5,
        downscale_wait_time: 300,
      }),
    );
  });

  test.each([AWS, AZURE, GCP, rondb({}), { ...AWS, autoscale: autoscale() }])(
    'survive being parsed again, as stored specs are (%#)',
    (written) => {
      const spec = specSchema.parse(written);
      expect(specSchema.parse(spec)).toEqual(spec);
    },
  );
});

describe('refuses', () => {
  test.each([
    ['no cloud', { ...AWS, aws_attributes: undefined }, 'must have exactly one of'],
    ['two clouds', { ...AWS, ...GCP }, 'must have exactly one of'],
    [
      'workers beside autoscale',
      { ...AWS, workers: workers(1), autoscale: autoscale() },
      'autoscale: cannot',
    ],
    [
      'a small head disk',
      { ...AWS, head: { ...AWS.head, disk_size: 255 } },
      'head.disk_size: must be at least',
    ],
    ['a negative count', { ...AWS, workers: workers(-1) }, 'workers[0].count: must be at least 0'],
    [
      'a wild spot price',
      { ...AWS, workers: workers(1, { spot_config: { max_price_percent: 201 } }) },
      'most 200',
    ],
    ['too many groups', { ...AWS, workers: Array(501).fill(workers(1)[0]) }, 'at most 500 items'],
    ['a short retention', { ...AWS, backup_retention_period: 6 }, 'backup_retention_period: must be 0'],
    ["Slipway's own tag", { ...AWS, tags: { 'slipway-marker': 'x' } }, 'tags.slipway-marker: is a tag'],
    [
      'a role for a profile',
      { ...AWS, ...onAws({ instance_profile_arn: 'arn:aws:iam::1:role/x' }) },
      'profile ARN',
    ],
    ['a short account id', { ...AWS, ...onAws({ ecr_registry_account_id: '123' }) }, 'of 12 digits'],
    ['an odd EKS name', { ...AWS, ...onAws({ eks_cluster_name: '-jobs' }) }, 'eks_cluster_name: must be'],
    ['Azure without a key', { ...AZURE, ssh_key: undefined }, 'ssh_key: is required on Azure'],
    ['log collection on Azure', { ...AZURE, collect_logs: true }, 'collect_logs: is not available'],
    ['Azure without a registry', azure({ acr_registry_name: undefined }), 'acr_registry_name: is required'],
    ['half a RonDB', rondb({ mysql_nodes: undefined }), 'rondb.mysql_nodes: is required'],
    [
      'both shapes of RonDB',
      { ...AWS, rondb: { ...AWS.rondb, configuration: {} } },
      'rondb.configuration: cannot',
    ],
    [
      'two management nodes',
      rondb({ management_nodes: { instance_type: 'a', count: 2 } }),
      'count: must be 1',
    ],
    [
      'uneven data nodes',
      rondb({ data_nodes: { instance_type: 'a', count: 3 } }),
      'count: must be a multiple',
    ],
    ['defect 6: an unparseable version', { ...AWS, version: 'latest' }, 'version: must be a version'],
    [
      'defect 7: a replication factor of 0',
      rondb({ configuration: { ndbd_default: { replication_factor: 0 } } }),
      'replication_factor: must be at least 1',
    ],
    [
      'defect 7: no data nodes',
      rondb({ data_nodes: { instance_type: 'a', count: 0 } }),
      'must be at least 1',
    ],
    [
      'defect 17: no bucket',
      { ...AWS, ...onAws({ bucket: undefined }) },
      'aws_attributes.bucket: is required',
    ],
    ['defect 17: no container', azure({ container: undefined }), 'azure_attributes.container: is required'],
    [
      'defect 17: a minimum above the maximum',
      { ...AWS, autoscale: autoscale({ min_workers: 11 }) },
      'autoscale.non_gpu_workers.min_workers: must not be more than max_workers',
    ],
  ])('%s', (_what, spec, violation) => {
    expect(violationsOf(spec)).toEqual([expect.stringContaining(violation)]);
  });

  test('everything that is wrong at once, rules across fields included', () => {
    const spec = { ...AZURE, ssh_key: undefined, os: 'plan9', head: {}, rondb: {}, wokers: [] };
    expect(violationsOf(spec).map((line) => line.split(':')[0])).toEqual(
      expect.arrayContaining(['ssh_key', 'os', 'head.instance_type', 'rondb.data_nodes', 'wokers']),
    );
  });

  test.each([null, 'text', 7, []])('%j in place of any block, without throwing', (junk) => {
    for (const key of ['head', 'rondb', 'autoscale', 'azure_attributes', 'version', 'open_ports']) {
      expect(violationsOf({ ...AZURE, [key]: junk })).not.toEqual([]);
    }
    expect(violationsOf(rondb({ data_nodes: junk, configuration: junk }))).toHaveLength(2);
  });
});

test('Azure needs no registry up to 3.0.0, unless it has AKS', () => {
  const old = (attributes) => ({
    ...azure({ acr_registry_name: undefined, ...attributes }),
    version: '3.0.0',
  });
  expect(violationsOf(old({}))).toEqual([]);
  expect(violationsOf(old({ aks_cluster_name: 'jobs' }))).toHaveLength(1);
});

test('a patterned field may hold a secret', () => {
  expect(violationsOf({ ...AWS, ...onAws({ instance_profile_arn: '${secret:PROFILE}' }) })).toEqual([]);
});

test('every field is described, as the reference is generated from the schema', () => {
  const undescribed = (schema, path) => [
    ...Object.entries<any>(schema.properties ?? {}).flatMap(([key, field]) => [
      ...(field.description ? [] : [`${path}.${key}`]),
      ...undescribed(field, `${path}.${key}`),
    ]),
    ...(schema.items ? undescribed(schema.items, path) : []),
  ];
  expect(undescribed(z.toJSONSchema(specSchema, { io: 'input' }), 'spec')).toEqual([]);
  expect(undescribed(z.toJSONSchema(connectionSchema, { io: 'input' }), 'connection')).toEqual([]);
});
