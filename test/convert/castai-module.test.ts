import { describe, expect, test } from 'vitest';
import { castaiCall, castaiState } from './fixtures/castai-aks.ts';
import { stateOf } from './fixtures/state.ts';
import { converter } from './support.ts';

const run = converter();
const call = (body: string, source?: string) => run({ 'main.tf': castaiCall(body, source) });

describe('a pinned module keeps the behaviour of its version', () => {
  test.each([
    ['10.4.0', false],
    ['= 10.4', false],
    ['~> 10.4.0', false],
    ['~> 9.1', false],
    ['>= 9, < 10.5', false],
    ['10.5.0', undefined],
    ['~> 10.5', undefined],
    ['>= 10.5.0, != 10.6.0', undefined],
  ])('%s has install_live: %s', async (version, expected) => {
    const { spec, warnings } = await call(`version = "${version}"`);
    expect([spec.install_live, warnings]).toEqual([expected, []]);
  });

  test.each([
    ['~> 10.3', '', ['10.5.0 there was no castai-live']],
    ['~> 10.3', 'install_live = true', []],
    ['>= 7, < 9', '', ['8.0.0 kvisor_grpc_addr']],
    ['>= 4', '', ['5.0.0 there was no castai-evictor-ext', '8.0.0', '10.5.0']],
  ])('%s with "%s" warns of each change that it spans', async (version, body, changes) => {
    const { warnings } = await call(`version = "${version}"\n${body}`);
    expect(warnings).toEqual(
      changes.map((each) => expect.stringContaining(`"${version}" allows, but before ${each}`)),
    );
  });

  test('a Git tag is a version, and a branch gets a warning', async () => {
    const at = (ref: string) => call('', `github.com/castai/terraform-castai-aks?ref=${ref}`);
    expect((await at('v9.4.0')).spec.install_live).toBe(false);
    expect((await at('stable')).warnings).toEqual([expect.stringContaining('it had no castai-live')]);
  });

  test('before 8.0.0, Kvisor had another address, under another name', async () => {
    expect((await call('version = "7.9.0"')).spec.kvisor_grpc_addr).toBe('api-grpc.cast.ai:443');
    const { spec, warnings } = await call('version = "7.9.0"\napi_grpc_addr = "eu.example:443"');
    expect([spec.kvisor_grpc_addr, warnings]).toEqual(['eu.example:443', []]);
  });

  test('a release that Slipway always installs is named, from state too', async () => {
    const warning = expect.stringMatching(/ castai-evictor-ext, which the next apply installs/);
    expect((await call('version = "4.0.0"')).warnings).toEqual([warning]);
    const older = castaiState().filter(({ name }) => name !== 'castai_evictor_ext');
    expect((await run({ state: stateOf(...older) })).warnings).toEqual([warning]);
  });
});

describe("a reference to the module's own node configuration", () => {
  const referring = (instances: string, key: string) =>
    call(`${instances}
      node_configurations        = { pool = { name = "general", subnets = ["a"] } }
      default_node_configuration = module.cast${key}.castai_node_configurations["general"]`);

  test.each([
    ['', ''],
    ['count = 1', '[0]'],
    ['count = 1', '[count.index]'],
    ['for_each = toset(["a"])', '[each.key]'],
    ['for_each = toset(["eu.west[1]"])', '["eu.west[1]"]'],
  ])('becomes its key, with "%s"', async (instances, key) => {
    const { spec, problems } = await referring(instances, key);
    expect([problems, spec.default_node_configuration]).toEqual([[], 'pool']);
  });

  test('may compute its name too', async () => {
    const { spec, problems } = await call(`for_each = { a = "main" }
      node_configurations        = { main = { subnets = ["a"] } }
      default_node_configuration = module.cast[each.key].castai_node_configurations[each.value]`);
    expect([problems, spec.default_node_configuration]).toEqual([[], 'main']);
  });

  test("is not taken for one when it is another instance's", async () => {
    expect((await referring('count = 2', '[1 - count.index]')).problems).toHaveLength(2);
    const { problems } = await referring('count = 2', '[0]');
    expect(problems).toEqual([
      expect.stringContaining('module.cast[1] default_node_configuration: depends on module.cast[0].'),
    ]);
  });
});

test("a threshold strategy keeps its own type's parameters, 0 included, and no others", async () => {
  const resources = castaiState();
  const { cpu, memory } = resources.find(({ key }) => key === 'services')!.attributes;
  const blank = { percentage: 0, numerator: 0, denominator: '', exponent: 0 };
  cpu[0].apply_threshold_strategy = [{ ...blank, type: 'CUSTOM_ADAPTIVE', numerator: 0.5, denominator: '1' }];
  memory[0].apply_threshold_strategy = [{ ...blank, type: 'PERCENTAGE', percentage: 0.2 }];
  const { spec, problems } = await run({ state: stateOf(...resources) });
  const policy = spec.workload_scaling_policies.services;
  expect([problems, policy.cpu.apply_threshold_strategy, policy.memory.apply_threshold_strategy]).toEqual([
    [],
    { type: 'CUSTOM_ADAPTIVE', numerator: 0.5, denominator: 1, exponent: 0 },
    { type: 'PERCENTAGE', percentage: 0.2 },
  ]);
});
