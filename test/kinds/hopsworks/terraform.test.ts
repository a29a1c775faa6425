/** What running the vendor's Terraform provider against the simulator has shown. */
import { describe, expect, test } from 'vitest';
import { importer } from '../../../shared/kinds/hopsworks/importer/importer.ts';
import { hopsworksState } from '../../convert/fixtures/hopsworks.ts';
import { stateOf } from '../../convert/fixtures/state.ts';
import { converter } from '../../convert/support.ts';
import { AWS, manifest, onAws, requestFor, workers } from './fixtures.ts';
import { emptyScene } from './scene.ts';

const run = converter();
const convertState = (changes) => run({ state: stateOf(hopsworksState('c-1', changes)) });

describe('a cluster that the provider creates is imported with no difference', () => {
  test.each([
    ['no kms_type', { mode: 'SSE-S3' }, { kmsType: '' }],
    ['neither mode nor kms_type', { bucket_key: true }, { mode: '', kmsType: '' }],
  ])('when its encryption has %s', async (_title, encryption, sent) => {
    const { slipway, vendor } = await emptyScene();
    const spec = { ...AWS, ...onAws({ bucket: { name: 'features-data', encryption } }) };
    const request = requestFor(spec);
    Object.assign(request.cluster.bucketConfiguration.encryption, sent);
    const id = vendor.seedCluster(request);
    expect((await slipway.plan(manifest(spec), { import: id })).changes).toEqual([]);
  });

  test('when it has a group of no workers', async () => {
    const { slipway, vendor } = await emptyScene();
    const request = requestFor(AWS);
    request.cluster.clusterConfiguration.workers = [{ instanceType: 'm5.xlarge', diskSize: 512, count: 0 }];
    const id = vendor.seedCluster(request);
    expect((await slipway.plan(manifest({ workers: workers(0) }), { import: id })).changes).toEqual([]);
  });
});

describe('converting state', () => {
  test.each([
    ['start', 'stopped'],
    ['start', 'externally-stopped'],
    ['stop', 'running'],
  ])('leaves out update_state %s when the cluster is now %s', async (update_state, state) => {
    const { spec, warnings } = await convertState({ update_state, state });
    expect(spec.update_state).toBeUndefined();
    expect(warnings).toEqual([expect.stringContaining('update_state: has been undone')]);
  });

  test.each([
    ['start', 'running'],
    ['stop', 'stopped'],
  ])('keeps update_state %s while the cluster is %s', async (update_state, state) => {
    const { spec, warnings } = await convertState({ update_state, state });
    expect([spec.update_state, warnings]).toEqual([update_state, []]);
  });

  test("warns that a stopped cluster's workers are not in it", async () => {
    const warningsFor = async (changes) => (await convertState({ workers: [], ...changes })).warnings;
    const autoscale = [{ non_gpu_workers: [{ instance_type: 'm5.xlarge' }] }];
    expect(await warningsFor({ state: 'stopped' })).toEqual([expect.stringContaining('start without them')]);
    expect(await warningsFor({ state: 'stopped', autoscale })).toEqual([]);
    expect(await warningsFor({ state: 'running' })).toEqual([]);
  });
});

test('an export says what to delete from the generated resource, and to keep the marker', () => {
  const cluster: any = { name: 'features', status: 'running', outputs: { cluster_id: 'c-1' } };
  expect(importer.export(cluster, () => {})).toMatch(
    /^# Delete each attribute that is "".*\n# .*api_nodes.*collect_logs.*\n# Keep the tag slipway-marker/m,
  );
});
