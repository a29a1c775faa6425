/** The values of a module's variables. */
import { basename } from 'node:path';
import { mapStrings } from '../../../shared/model/json.ts';
import { referenceTo, refersToSecret } from '../../../shared/model/secret-references.ts';
import { unknownsIn } from '../../../shared/model/source.ts';
import { filesIn, parseFile, parseValue, type Block, type HclFile } from './files.ts';
import { parseType, typed, type Type } from './types.ts';
import { known, unescaped, Unresolved } from './values.ts';

/** Returns the value given for a variable, or undefined. Parsing it may need the variable's declaration. */
export type Inputs = (name: string, declaration: Block | undefined) => Promise<unknown>;

/** In Terraform's order: the environment, terraform.tfvars, *.auto.tfvars, then each --var-file. */
export async function rootInputs(
  folder: string | undefined,
  varFiles: readonly string[],
  environment: Readonly<Record<string, string | undefined>>,
): Promise<Inputs> {
  const isAutomatic = (name: string): boolean => /^(terraform|.+\.auto)\.tfvars(\.json)?$/.test(name);
  const automatic = folder === undefined ? [] : await filesIn(folder, isAutomatic);
  const isMain = (path: string): boolean => basename(path).startsWith('terraform.tfvars');
  const files: HclFile[] = [];
  for (const path of [...automatic.filter(isMain), ...automatic.filter((path) => !isMain(path)), ...varFiles])
    files.push(await parseFile(path));

  return async (name, declaration) => {
    const file = files.findLast(({ body }) => Object.hasOwn(body, name));
    if (file) return literal(file.body[name], file);
    const text = environment[`TF_VAR_${name}`];
    if (text === undefined || !/^(list|set|map|object|tuple)$/.test((await typeOf(declaration)).name))
      return text;
    const failure = new Unresolved(`depends on TF_VAR_${name}, which is not valid HCL`);
    return unescaped(await parseValue(text, failure));
  };
}

/** A sensitive value is left in `secrets`, and a reference takes its place. */
export async function variableValue(
  name: string,
  declaration: Block | undefined,
  inputs: Inputs,
  secrets: { readonly prefix: string; readonly values: Map<string, string> },
): Promise<unknown> {
  const given = await inputs(name, declaration);
  const takesDefault = given === undefined || (given === null && declaration?.body.nullable === false);
  const value = takesDefault ? declaration && literal(declaration.body.default, declaration.file) : given;
  const type = await typeOf(declaration);

  if (
    declaration?.body.sensitive === true &&
    (value !== undefined || ['string', 'any'].includes(type.name))
  ) {
    if (value === undefined) return referenceTo(secretName([]));
    const secret = typed(value, type);
    known(unknownsIn(secret)[0]?.unknown);
    return mapStrings(secret, hide);
  }
  if (value === undefined)
    throw new Unresolved(
      `depends on var.${name}, which has no value; give one with --var-file or TF_VAR_${name}`,
    );
  return typed(value, type);

  function secretName(path: readonly unknown[]): string {
    return `${secrets.prefix}${[name, ...path].join('.')}`.replace(/[^\w.-]+/g, '_');
  }
  function hide(text: string, path: readonly unknown[]): string {
    if (text === '' || refersToSecret(text)) return text;
    secrets.values.set(secretName(path), text);
    return referenceTo(secretName(path));
  }
}

function typeOf(declaration: Block | undefined): Promise<Type> {
  return parseType(declaration?.body.type ?? 'any');
}

/** Defaults and tfvars hold no expressions, and in JSON not even escapes. */
function literal(value: unknown, file: HclFile): unknown {
  return file.name.endsWith('.json') ? value : unescaped(value);
}
