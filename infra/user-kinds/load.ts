/** Loads the kinds that `SLIPWAY_KINDS` or the construct's `kinds` names. */
import { resolve } from 'node:path';
import * as z from 'zod';
import { describeViolation, messageOf } from '../../shared/model/errors.ts';
import { isRecord } from '../../shared/model/json.ts';
import { routesOf } from '../../shared/model/kind-routes.ts';
import { findKind, load, type Kind, type Kinds, type Lazy } from '../../shared/model/kind.ts';
import { check } from '../../shared/model/validation.ts';
import type { KindExport } from '../build/functions.ts';
import { anySchema, driverSchemaFor, kindSchema, objectSchema } from './contract.ts';
import { cannotLoad, evaluate } from './evaluate.ts';

export interface UserKind extends KindExport {
  readonly kind: Kind;
}

/** Paths start at the working directory. No kind may take the name of another, or of one of `builtIn`. */
export function loadUserKinds(paths: readonly string[], builtIn: Kinds): UserKind[] {
  const loaded: UserKind[] = [];
  for (const file of new Set(paths.map((path) => resolve(path)))) {
    const [exportName, value] = kindAmong(evaluate(file), file);
    const kind = checkedKind(value, file);
    const owner = findKind(builtIn, kind.name)
      ? 'a built-in kind'
      : loaded.find((earlier) => earlier.kind.name === kind.name)?.file;
    if (owner) throw cannotLoad(file, `the name "${kind.name}" is taken by ${owner}. Choose another.`);
    loaded.push({ kind, file, exportName });
    try {
      routesOf([...builtIn, ...loaded.map((each) => each.kind)]);
    } catch (clash) {
      throw cannotLoad(file, messageOf(clash));
    }
  }
  return loaded;
}

/** Loads, and so checks, the parts that would otherwise first be loaded in the middle of an operation. */
export async function loadParts(kinds: Kinds): Promise<void> {
  for (const { spec, connection, driver } of kinds) {
    await Promise.all([load(spec), load(connection), load(driver)]);
  }
}

/** The default export, or else the only export that is meant as a kind. */
function kindAmong(exports: Record<string, unknown>, file: string): [string, unknown] {
  const candidates = Object.entries(exports).filter(
    ([, value]) => isRecord(value) && ('driver' in value || 'title' in value),
  );
  const [only, ...others] = candidates;
  const found = candidates.find(([name]) => name === 'default') ?? (others.length === 0 ? only : undefined);
  if (found) return found;
  const names = candidates.map(([name]) => name).join(', ');
  throw cannotLoad(
    file,
    only
      ? `it exports several kinds (${names}). Make one the default export, and give each its own module.`
      : `it exports no kind. Add \`export default defineKind({ … })\`, with defineKind from "slipway/kind".`,
  );
}

/** Checks the kind now, and each lazy part when it is loaded. */
export function checkedKind(value: unknown, file: string): Kind {
  function assertValid(schema: z.ZodType, input: unknown): void {
    const checked = check(schema, input);
    if (checked.valid) return;
    const problems = checked.violations.map(describeViolation).join('\n  ');
    throw cannotLoad(file, `the kind is not valid:\n  ${problems}`);
  }

  function checkedPart<Part extends object>(name: string, part: Lazy<Part>, schema: z.ZodType): Lazy<Part> {
    const checked = (loaded: Part): Part => {
      assertValid(z.object({ [name]: schema }), { [name]: loaded });
      return loaded;
    };
    if (typeof part !== 'function') return checked(part);
    let loading: Promise<Part> | undefined;
    return () =>
      (loading ??= load(part).then(checked, (error: unknown) => {
        throw cannotLoad(file, `loading its ${name} threw an error: ${messageOf(error)}`);
      }));
  }

  assertValid(kindSchema, value);
  const kind = value as Kind;
  return {
    ...kind,
    spec: checkedPart('spec', kind.spec, anySchema),
    connection: checkedPart('connection', kind.connection, objectSchema),
    driver: checkedPart('driver', kind.driver, driverSchemaFor(kind)),
  };
}
