import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { connectionSchema } from '../../../shared/kinds/castai-aks/connection.ts';
import { specSchema } from '../../../shared/kinds/castai-aks/spec/spec.ts';
import { describeViolation } from '../../../shared/model/errors.ts';
import { check } from '../../../shared/model/validation.ts';
import { BASE, SUBNET, SUBSCRIPTION } from './fixtures.ts';

function faultsOf(spec: object) {
  const checked = check(specSchema, { ...BASE, ...spec });
  return checked.valid ? [] : checked.violations.map(describeViolation);
}

const template = (fields: object) => ({ node_templates: { spot: fields } });
const policy = (fields: object) => ({ workload_scaling_policies: { web: fields } });

describe('the spec', () => {
  it.each([
    [
      template({ constraints: { use_spot_fallback: true } }),
      'unknown key; did you mean "use_spot_fallbacks"?',
    ],
    [template({ constraints: { compute_optimized: true } }), 'did you mean "compute_optimized_state"?'],
    [
      template({ is_default: true }),
      'is_default: is true of the template named default-by-castai, and of no other',
    ],
    [template({ configuration_name: 'none' }), 'must be a key of node_configurations (there is none)'],
    [template({ should_taint: false, custom_taints: [{ key: 'a' }] }), 'needs should_taint: true'],
    [template({ constraints: { min_cpu: 8, max_cpu: 4 } }), 'min_cpu: must not be more than max_cpu'],
    [{ default_node_configuration: `pool-${SUBSCRIPTION}` }, 'must be a UUID or a key'],
    [{ castai_components_sets: { 'a.__proto__.b': 1 } }, 'cannot have __proto__ as a key'],
    [
      { node_configurations: { a: { subnets: [SUBNET] }, b: { name: 'a', subnets: [SUBNET] } } },
      'b: has the name of an earlier entry',
    ],
    [
      { autoscaler_settings: { node_downscaler: { evictor: { agressive_mode: true } } } },
      'did you mean "aggressive_mode"?',
    ],
    [policy({ memory: { args: ['0.9'] } }), 'args: is not allowed with function MAX'],
    [policy({ memory: { function: 'QUANTILE' } }), 'args: is required with function QUANTILE'],
    [
      policy({ cpu: { limit: { type: 'NO_LIMIT', multiplier: 2 } } }),
      'multiplier: is required with type MULTIPLIER, and allowed with no other',
    ],
    [
      policy({ cpu: { apply_threshold_strategy: { type: 'PERCENTAGE' } } }),
      'percentage: is required with type PERCENTAGE',
    ],
    [{ workload_scaling_policies: { 'no spaces': {} } }, 'must have a name that is 2 to 63'],
    [{ identity: { client_id: SUBSCRIPTION } }, 'needs exactly one of client_secret and federation_id'],
    [{ agent_version: '--post-renderer=sh' }, 'must be an exact chart version'],
    [{ agent_values: ['- a list'] }, 'agent_values[0]: must be valid YAML that holds a mapping'],
    [{ castai_components_sets: { 'a=b,c': 'd' } }, 'is not a name that `helm --set` takes'],
    [{ additional_resource_groups: [`/subscriptions/${SUBSCRIPTION}/../other`] }, 'must be a full id'],
  ])('refuses %j', (spec, fault) => {
    expect(faultsOf(spec)).toEqual([expect.stringContaining(fault)]);
  });

  it('lets a secret stand in YAML text, even in a flow mapping', () => {
    expect(faultsOf({ agent_values: ['proxy: { password: ${secret:PASSWORD} }'] })).toEqual([]);
  });

  it.each(readdirSync('examples/castai-aks'))('accepts %s, and then its own output', (file) => {
    const spec = specSchema.parse(parse(readFileSync(`examples/castai-aks/${file}`, 'utf8')).spec);
    expect(specSchema.parse(spec)).toEqual(spec);
  });
});

describe('the connection', () => {
  it('needs the API token, so that no wait can run without one', () => {
    expect(connectionSchema.safeParse({ api_token: '' }).success).toBe(false);
  });
});
