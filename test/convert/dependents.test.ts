import { expect, test } from 'vitest';
import { castaiCall, castaiState } from './fixtures/castai-aks.ts';
import { hopsworksState } from './fixtures/hopsworks.ts';
import { k0sState } from './fixtures/k0s.ts';
import { oceanResource, oceanState } from './fixtures/ocean-ecs.ts';
import { shownStateOf, stateOf } from './fixtures/state.ts';
import { tanzuState } from './fixtures/tanzu-aks.ts';
import { converter } from './support.ts';

const run = converter();
const named = ({ warnings }: { warnings: readonly string[] }) =>
  warnings
    .flatMap((line) => /is not in its manifest: (.*)\. Whatever/.exec(line)?.[1]?.split(', ') ?? [])
    .sort();

test('in .tf files, whatever refers to a cluster is named, however the reference reaches it', async () => {
  const files = {
    'main.tf': oceanResource('count = 1'),
    'more.tf': `
      resource "spotinst_ocean_ecs_launch_spec" "arm" { ocean_id = spotinst_ocean_ecs.main[0].id }
      locals { id = one(spotinst_ocean_ecs.main[*].id) }
      data "http" "costs" { url = "https://costs.example/\${local.id}" }
      resource "local_file" "costs" { content = data.http.costs.body }
      resource "aws_ecs_service" "web" { depends_on = [spotinst_ocean_ecs.main] }
      module "groups" {
        source   = "example/groups/spotinst"
        ocean_id = local.id
      }
      resource "aws_route53_record" "second_hand" { name = aws_ecs_service.web.name }
      resource "aws_sns_topic" "prose" { name = "not spotinst_ocean_ecs.main" }
      resource "aws_sns_topic" "namesake" { name = spotinst_ocean_ecs.main_two.id }`,
  };
  for (const target of ['.', 'main.tf'])
    expect(named(await run(files, target))).toEqual([
      'aws_ecs_service.web',
      'local_file.costs',
      'module.groups',
      'spotinst_ocean_ecs_launch_spec.arm',
    ]);
});

test("a module's output carries the dependency, and its other outputs do not", async () => {
  const result = await run({
    'main.tf': `module "ecs" {
        source   = "./ecs"
        for_each = toset(["eu"])
      }
      resource "spotinst_ocean_ecs_launch_spec" "arm" { ocean_id = module.ecs["eu"].id }
      resource "aws_sns_topic" "other" { name = module.ecs["eu"].team }`,
    'ecs/main.tf': `${oceanResource()}
      output "id" { value = spotinst_ocean_ecs.main.id }
      output "team" { value = "web" }`,
  });
  expect(named(result)).toEqual(['spotinst_ocean_ecs_launch_spec.arm']);
});

test('a module that is the cluster has dependents too', async () => {
  const job = 'resource "castai_rebalancing_job" "nightly" { cluster_id = module.cast.cluster_id }';
  expect(named(await run({ 'main.tf': castaiCall() + job }))).toEqual(['castai_rebalancing_job.nightly']);
});

test.each([hopsworksState(), oceanState(), tanzuState(), k0sState()])(
  "in both forms of state, Terraform's record names what depends on a $type",
  async (cluster) => {
    const user = { type: 'helm_release', attributes: {}, extra: { dependencies: [`${cluster.type}.main`] } };
    const bystander = { type: 'aws_vpc', attributes: {} };
    for (const form of [stateOf, shownStateOf])
      expect(named(await run({ state: form(cluster, user, bystander) }))).toEqual(['helm_release.main']);
  },
);

test('an id in state says which instance is meant, with or without that record', async () => {
  const group = (name, ocean_id, dependencies?) => ({
    type: 'spotinst_ocean_ecs_launch_spec',
    name,
    attributes: { ocean_id },
    extra: { dependencies },
  });
  const { clusters } = await run({
    state: stateOf(
      ...['o-1', 'o-2'].map((id, key) => ({ ...oceanState(id), key })),
      group('arm', 'o-1', ['spotinst_ocean_ecs.main']),
      group('gpu', 'o-2'),
    ),
  });
  expect(clusters.map(named)).toEqual([
    ['spotinst_ocean_ecs_launch_spec.arm'],
    ['spotinst_ocean_ecs_launch_spec.gpu'],
  ]);
});

test('the resources that the manifest was made from are not named', async () => {
  expect((await run({ state: stateOf(...castaiState()) })).warnings).toEqual([]);
});
