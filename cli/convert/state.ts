/** Reads Terraform state: the file itself (version 4), or what `terraform show -json` prints. */
import * as z from 'zod';
import { SlipwayError } from '../../shared/model/errors.ts';
import { isRecord, stringsIn, valueAt, type Path } from '../../shared/model/json.ts';
import { assertWithinLimits, LIMITS } from '../../shared/model/limits.ts';
import { textOf, type Attributes, type Resource } from '../../shared/model/source.ts';
import { parse } from '../../shared/model/validation.ts';
import { addressIn, withoutKeys } from './addresses.ts';
import type { Importers } from './importers.ts';
import type { ReadSource } from './source.ts';

export const STATE_BYTES = 100 * 2 ** 20;

const keySchema = z.union([z.string(), z.number()]);
const attributesSchema = z.custom<Attributes>(isRecord, 'must be a mapping');
/** `{type: 'get_attr', value: 'tags'}` or `{type: 'index', value: {value: 0}}`. */
const stepSchema = z.object({
  value: z.union([z.string(), z.object({ value: z.unknown() }).transform(({ value }) => String(value))]),
});

const resourceSchema = z.object({ mode: z.string().default('managed'), type: z.string(), name: z.string() });

const instanceSchema = z.object({
  index_key: keySchema.optional(),
  status: z.string().optional(),
  deposed: z.string().optional(),
  attributes: attributesSchema.optional(),
  sensitive_attributes: z.array(z.array(stepSchema)).nullish(),
  dependencies: z.array(z.string()).nullish(),
});
const storedResourceSchema = resourceSchema.extend({
  module: z.string().default(''),
  instances: z.array(instanceSchema).default([]),
});
const stateSchema = z.object({ resources: z.array(storedResourceSchema).default([]) });

const shownResourceSchema = resourceSchema.extend({
  index: keySchema.optional(),
  tainted: z.boolean().optional(),
  deposed_key: z.string().optional(),
  values: attributesSchema.nullish(),
  sensitive_values: z.unknown().optional(),
  depends_on: z.array(z.string()).nullish(),
});
const shownModuleSchema = z.object({
  address: z.string().default(''),
  resources: z.array(shownResourceSchema).default([]),
  child_modules: z.array(z.unknown()).default([]),
});

interface Instance extends Omit<Resource, 'place' | 'sensitive'> {
  readonly isTainted: boolean;
  readonly isDeposed: boolean;
  /** Addresses without instance keys. */
  readonly dependencies: readonly string[];
  sensitivePaths(): Path[];
}

/** Returns every resource, as an importer may need the others too, but warns only about clusters. */
export function readState(file: string, state: Attributes, importers: Importers): ReadSource {
  const instances = instancesIn(file, state);
  const warnings = instances
    .filter(({ type, isTainted, isDeposed }) => importers.byType.has(type) && (isTainted || isDeposed))
    .map(({ address, isDeposed }) =>
      isDeposed
        ? `${file} ${address}: a replaced copy is still waiting for Terraform to destroy it; it is left out`
        : `${file} ${address}: is tainted, so its creation may not have finished`,
    );
  const current = instances.filter(({ isDeposed }) => !isDeposed);
  const dependents = dependentsIn(current, importers);
  return {
    format: 'state',
    resources: current.map((each) => resourceOf(file, each)),
    warnings,
    dependentsOf: (address) =>
      [...new Set([address, withoutKeys(address)])].flatMap((each) => dependents.get(each) ?? []),
  };
}

/**
 * By the address that they depend on. An attribute such as `cluster_id` says more than Terraform's own record: it
 * tells the instances of a `count` apart, and is there even if the id was written out.
 */
function dependentsIn(instances: readonly Instance[], { byType }: Importers): Map<string, string[]> {
  const clusters = instances.filter(({ type, attributes }) => byType.has(type) && textOf(attributes.id));
  const byId = new Map(clusters.map(({ attributes, address }) => [attributes.id, address]));
  const dependents = new Map<string, string[]>();
  for (const { address, attributes, dependencies } of instances) {
    const named = Object.entries(attributes).flatMap(
      ([name, id]) => (name.endsWith('_id') && byId.get(id)) || [],
    );
    const others = dependencies.filter((each) => !named.map(withoutKeys).includes(each));
    for (const target of new Set([...named, ...others])) {
      if (!dependents.has(target)) dependents.set(target, []);
      dependents.get(target)?.push(address);
    }
  }
  return dependents;
}

function instancesIn(file: string, state: Attributes): Instance[] {
  const refuse = (what: string, advice: string): never => {
    throw new SlipwayError('invalid', `${file} is ${what}. ${advice}`);
  };
  const pull = 'Give the output of `terraform state pull` or of `terraform show -json`.';
  if ('encrypted_data' in state) refuse('encrypted state', 'Give the output of `tofu show -json`.');
  if ('planned_values' in state) refuse('a saved plan, not state', pull);
  if ('format_version' in state) return shownInstances(file, valueAt(state, ['values', 'root_module']) ?? {});
  if ('backend' in state) refuse("the backend's settings, not state", pull);
  if (Number(state.version) !== 4)
    refuse('not state of version 4, which Terraform 0.12 and later write', pull);

  return parse(stateSchema, state, `The state in ${file}`)
    .resources.filter(({ mode }) => mode === 'managed')
    .flatMap(({ module, type, name, instances }) =>
      instances.map((instance) => ({
        type,
        module,
        address: addressIn(module, `${type}.${name}`, instance.index_key),
        attributes: instance.attributes ?? {},
        isTainted: instance.status === 'tainted',
        isDeposed: instance.deposed !== undefined,
        dependencies: instance.dependencies ?? [],
        sensitivePaths: () =>
          (instance.sensitive_attributes ?? []).map((steps) => steps.map(({ value }) => value)),
      })),
    );
}

function shownInstances(file: string, shown: unknown, depth: number = 0): Instance[] {
  if (depth > LIMITS.nesting) {
    throw new SlipwayError('too-large', `${file} nests modules deeper than the limit of ${LIMITS.nesting}.`);
  }
  const { address, resources, child_modules } = parse(shownModuleSchema, shown, `The state in ${file}`);
  const own = resources
    .filter(({ mode }) => mode === 'managed')
    .map(({ type, name, index, values, sensitive_values, tainted, deposed_key, depends_on }) => ({
      type,
      module: address,
      address: addressIn(address, `${type}.${name}`, index),
      attributes: values ?? {},
      isTainted: tainted === true,
      isDeposed: deposed_key !== undefined,
      dependencies: depends_on ?? [],
      sensitivePaths: () => markedPaths(sensitive_values),
    }));
  return [...own, ...child_modules.flatMap((child) => shownInstances(file, child, depth + 1))];
}

function markedPaths(marks: unknown, path: Path = []): Path[] {
  if (typeof marks !== 'object' || marks === null || path.length > LIMITS.nesting) return marks ? [path] : [];
  return Object.entries(marks).flatMap(([key, inner]) => markedPaths(inner, [...path, key]));
}

/** Attributes are converted on first use, as most resources in a large state are not clusters. */
function resourceOf(file: string, instance: Instance): Resource {
  const { type, module, address, attributes } = instance;
  let isChecked = false;
  return {
    type,
    module,
    address,
    place: file,
    get attributes() {
      if (!isChecked) assertWithinLimits(attributes, `${address} in ${file}`, LIMITS.manifestFileBytes);
      isChecked = true;
      return attributes;
    },
    get sensitive() {
      return instance.sensitivePaths().flatMap((path) => {
        const marked = valueAt(this.attributes, path);
        return stringsIn(marked).map(({ text }) => ({ text, byAssociation: typeof marked !== 'string' }));
      });
    },
  };
}
