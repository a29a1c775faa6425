/** Takes secrets out of a spec: those that the source marks, and those that look like one. */
import type * as z from 'zod';
import { secretValueSchema } from '../../shared/model/connection.ts';
import type { Findings } from '../../shared/model/importer.ts';
import { mapStrings, stringsIn, valueAt, type Path } from '../../shared/model/json.ts';
import type { Spec } from '../../shared/model/kind.ts';
import { schemaAt } from '../../shared/model/schemas.ts';
import { referenceTo, refersToSecret, SECRET_REFERENCE } from '../../shared/model/secret-references.ts';
import type { SensitiveText } from '../../shared/model/source.ts';
import { couldBeSecret, looksSecret } from '../../shared/sdk/importer/secrets.ts';

/** By name. The value is missing where the source only names the secret. */
export type Secrets = Map<string, string | undefined>;

/** What leads up to the value in `NAME=value`, `name: value` and `--name value`. */
const SETTING = /(?<![\w.-]|\$\{)(?:([\w.-]+)["']?[ \t]*[=:][ \t]*|(--[\w-]+) +)/g;
const VALUE = /^(?:"((?:\\.|[^"\\\n])*)"|'([^'\n]*)'|\{.*\}|[^\s"';&]+)/;
const URL_PASSWORD = /(?<=:\/\/[^\s:/@]{0,200}:)[^\s/]+(?=@)/g;
const PRIVATE_KEY =
  /-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*(?:-(?!----END)[^-]*)*-----END [A-Z ]*PRIVATE KEY-----/g;
/** Matches a value that is not a literal: a variable, a command, a template or the start of a block. */
const INDIRECTION = /^([$`|>]|\{\{)/;

/** A shorter value may be part of other text by chance. */
const SHORTEST_COPY = 8;

export interface SecretOptions {
  /** The prefix of each secret's name, as the clusters of one connection share its secrets. */
  readonly cluster: string;
  readonly schema: z.ZodType;
  readonly marked: readonly SensitiveText[];
  /** The values behind references that are in the spec already. */
  readonly known: ReadonlyMap<string, string> | undefined;
  /** What the service returned. Its references name secrets that the connection holds, so they stay as they are. */
  readonly held?: unknown;
  readonly findings: Findings;
}

export function hideSecrets(spec: Spec, options: SecretOptions): { spec: Spec; secrets: Secrets } {
  const { cluster, schema, marked, known, findings } = options;
  const secrets: Secrets = new Map();
  const held = new Set(stringsIn(options.held).flatMap(({ text }) => text.match(SECRET_REFERENCE) ?? []));

  function store(hint: string, value: string | undefined, path: Path): string {
    if (value !== undefined && !secretValueSchema.safeParse(value).success) {
      findings.unresolved(path, 'is sensitive, but too short to be stored as a secret; write it in yourself');
      value = undefined;
    }
    const stem = `${cluster}.${hint}`
      .replace(/[^\w.-]+/g, '_')
      .replace(/^(?=\d)/, '_')
      .slice(0, 150);
    const same = [...secrets].find(([name, stored]) =>
      value === undefined ? name === stem : stored === value,
    );
    let name = same?.[0] ?? stem;
    for (let copy = 2; !same && secrets.has(name); copy += 1) name = `${stem}-${copy}`;
    secrets.set(name, value);
    return referenceTo(name);
  }

  const hidden = mapStrings(spec, (written, path) => {
    const key = String(path.findLast((each) => typeof each === 'string'));
    const text = written.replace(SECRET_REFERENCE, (reference, name: string) =>
      held.has(reference) ? reference : store(name, known?.get(name), path),
    );
    // An enum value is not a secret, and a field such as a version or an address may not accept a reference.
    const takesReference = schemaAt(schema, path)?.safeParse(referenceTo('name')).success ?? true;
    const marks = marked.filter((mark) => mark.text === text && text !== '');
    if (marks.some(({ byAssociation }) => !byAssociation)) {
      if (!takesReference)
        findings.unresolved(path, 'is sensitive, but cannot be a secret here; write it in yourself');
      return store(key, text, path);
    }
    const isLikelySecret = marks.length > 0 || (isNamedAsSecret(spec, path) && couldBeSecret(text));
    if (isLikelySecret && takesReference && isStorable(text)) return store(key, text, path);
    const found = [...copiesIn(text, key, marked), ...likelySecretsIn(text, key)];
    return hideWithin(text, found, ({ hint, value }) => store(hint, value, path));
  });
  return { spec: hidden, secrets };
}

/** By its own key, by the one beside it in a `{key, value}` pair, or by being in a Kubernetes Secret. */
function isNamedAsSecret(spec: Spec, path: Path): boolean {
  const beside = (key: string, up: number = 1): unknown => valueAt(spec, [...path.slice(0, -up), key]);
  if (/^(data|stringData)$/.test(String(path.at(-2))) && beside('kind', 2) === 'Secret') return true;
  const name = path.at(-1) === 'value' ? (beside('key') ?? beside('name')) : path.at(-1);
  return typeof name === 'string' && looksSecret(name);
}

interface Occurrence {
  readonly hint: string;
  readonly value: string;
  readonly index: number;
}

function likelySecretsIn(text: string, key: string): Occurrence[] {
  const matching = (pattern: RegExp, hint: string): Occurrence[] =>
    [...text.matchAll(pattern)].map(({ 0: value, index }) => ({ hint, value, index }));
  const settings = [...text.matchAll(SETTING)].flatMap(({ 0: lead, 1: name, 2: flag = '', index }) => {
    const hint = (name ?? flag).replace(/^-+/, '');
    const start = index + lead.length;
    const [raw, double, single] = (looksSecret(hint) && VALUE.exec(text.slice(start))) || [];
    const quoted = double ?? single;
    if (quoted !== undefined) return [{ hint, value: quoted, index: start + 1 }];
    return raw === undefined ? [] : [{ hint, value: raw, index: start }];
  });
  return [
    ...matching(PRIVATE_KEY, 'private_key'),
    ...matching(URL_PASSWORD, `${key}_password`),
    ...settings,
  ].filter(({ value }) => isStorable(value) && couldBeSecret(value) && !INDIRECTION.test(value));
}

/** Where a value that is known to be secret has been copied into longer text. */
function copiesIn(text: string, hint: string, marked: readonly SensitiveText[]): Occurrence[] {
  return marked
    .filter((mark) => !mark.byAssociation && mark.text.length >= SHORTEST_COPY)
    .flatMap(({ text: value }) => {
      const found: Occurrence[] = [];
      for (let index = text.indexOf(value); index >= 0; index = text.indexOf(value, index + value.length))
        found.push({ hint, value, index });
      return found;
    });
}

/** Only the secret itself is taken out of a script, which stays readable. */
function hideWithin(text: string, found: Occurrence[], store: (found: Occurrence) => string): string {
  let [result, from] = ['', 0];
  for (const each of found.sort((a, b) => a.index - b.index || b.value.length - a.value.length)) {
    if (each.index < from) continue;
    result += text.slice(from, each.index) + store(each);
    from = each.index + each.value.length;
  }
  return result + text.slice(from);
}

function isStorable(text: string): boolean {
  return secretValueSchema.safeParse(text).success && !refersToSecret(text);
}
