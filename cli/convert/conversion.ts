/** Turns the clusters of a source into manifests, and accounts for everything that does not carry over. */
import type { Discovered } from '../../shared/model/driver.ts';
import { describeViolation, SlipwayError } from '../../shared/model/errors.ts';
import type { Draft, Findings } from '../../shared/model/importer.ts';
import { formatPath, isRecord, stringsIn, withFallback, type Path } from '../../shared/model/json.ts';
import {
  versionPathOf,
  withSchemas,
  withVersion,
  type LoadedKind,
  type Spec,
} from '../../shared/model/kind.ts';
import { assertWithinLimits, LIMITS } from '../../shared/model/limits.ts';
import { checkManifest } from '../../shared/model/manifest.ts';
import { fieldsOf } from '../../shared/model/schemas.ts';
import { refersToSecret } from '../../shared/model/secret-references.ts';
import { textOf, type Attributes, type Resource } from '../../shared/model/source.ts';
import { suggest } from '../../shared/model/validation.ts';
import { concurrently } from '../api/client.ts';
import { displayName, NOT_TEXT, UNDECODED } from '../documents/files.ts';
import { assertFewEnough } from '../documents/limits.ts';
import { KINDS } from '../kinds.ts';
import { isWithin, withoutKeys } from './addresses.ts';
import type { ConfigurationOptions } from './hcl/module.ts';
import { loadImporters, type Importers, type KindImporter } from './importers.ts';
import { deadlinesOf, protectionOf } from './lifecycle.ts';
import type { LiveReader } from './live.ts';
import { claimName, repeatedIn, slug } from './names.ts';
import { readSource } from './read.ts';
import { hideSecrets, type Secrets } from './secrets.ts';
import { shape } from './shaping.ts';
import type { ReadSource } from './source.ts';

/** A manifest as a person would write it: without its defaults. */
export interface WrittenManifest {
  readonly apiVersion: 'slipway/v1';
  readonly kind: string;
  readonly name: string;
  readonly connection: string;
  readonly spec: Spec;
  readonly lifecycle?: Attributes;
}

export interface Converted {
  readonly manifest: WrittenManifest;
  readonly resource: Resource;
  /** The vendor's id, where the source has it. */
  readonly id: string | undefined;
  /** The addresses that Terraform has to stop managing. */
  readonly addresses: readonly string[];
  /** The source names no version, and the manifest's stands in until the cluster has been asked. */
  readonly lacksVersion?: boolean;
  /** Set if the source leaves something to the live cluster: whether that has been read. */
  readonly completion?: 'done' | 'wanted';
  readonly secrets: Secrets;
  /** The connection's required fields, and those that the source hints at. */
  readonly connection: Attributes;
  readonly warnings: readonly string[];
  /** If there are any, the manifest is incomplete. */
  readonly problems: readonly string[];
}

export interface Conversion {
  readonly source: ReadSource;
  readonly clusters: readonly Converted[];
}

export interface ConvertOptions extends Omit<ConfigurationOptions, 'importers'> {
  /** The names of the clusters to convert. All of them, by default. */
  readonly only?: readonly string[];
  /** By default, a connection is named after its kind. */
  readonly connectionFor?: (kind: string) => string | undefined;
  /** The clusters will be asked for a version that the source lacks. */
  readonly findsVersions?: boolean;
  /** Without it, no draft is completed from its cluster. */
  readonly readLive?: LiveReader;
}

interface Drafted extends KindImporter {
  readonly resource: Resource;
  readonly draft: Draft;
  readonly report: Report;
  readonly live: Discovered | undefined;
}

export async function convert(
  paths: string | readonly string[],
  options: ConvertOptions,
): Promise<Conversion> {
  const importers = await loadImporters(KINDS);
  const [path = '', ...more] = [paths].flat();
  const source = await readSource(path, { ...options, importers }, more);
  const found = source.resources.flatMap((resource) => {
    const owner = importers.byType.get(resource.type);
    return owner ? [{ ...owner, resource }] : [];
  });
  if (found.length === 0) throw nothingIn(path, source, importers);
  assertFewEnough(displayName(path), found.length, 'clusters');
  const drafts = found.map((each) => draftOf(each, source, options));

  const names = manifestNames(drafts);
  const missing = options.only?.find((name) => !names.includes(name));
  if (missing !== undefined)
    throw new SlipwayError(
      'invalid',
      `${displayName(path)} has no cluster "${missing}"; ${suggest(missing, names)}`,
    );
  const chosen = drafts
    .map((drafted, index) => ({ drafted, name: names[index] ?? '' }))
    .filter(({ name }) => options.only?.includes(name) ?? true);
  const clusters = await concurrently(chosen, async ({ drafted, name }) => {
    const { kind, draft } = drafted;
    const connection = options.connectionFor?.(kind.name);
    const live =
      draft.liveId === undefined || connection === undefined
        ? undefined
        : await options.readLive?.(connection, kind.name, draft.liveId);
    const complete = live ? draftOf(drafted, source, options, live) : drafted;
    reportName(complete, name);
    return finish(complete, name, source, connection ?? kind.name, options);
  });
  return { source, clusters };
}

function draftOf(
  { kind, importer, resource }: Pick<Drafted, 'kind' | 'importer' | 'resource'>,
  source: ReadSource,
  { environment, findsVersions }: ConvertOptions,
  live?: Discovered,
): Drafted {
  const report = new Report(resource);
  const { lifecycle: _lifecycle, ...attributes } = resource.attributes;
  const draft = importer.draft(attributes, {
    resource,
    source,
    moduleVersion: source.moduleVersions?.get(resource.address),
    findings: report,
    environment,
    live,
  });
  if (draft.versionToFindBy !== undefined && !findsVersions)
    report.unresolved(
      versionPathOf(kind).split('.'),
      'is not in the file; give the version that runs, or let `slipway import --from` read it from the cluster',
    );
  for (const note of live?.notes ?? []) report.warn([], note);
  return { kind, importer, resource, draft, report, live };
}

async function finish(
  drafted: Drafted,
  name: string,
  source: ReadSource,
  connection: string,
  { findsVersions }: ConvertOptions,
): Promise<Converted> {
  const { resource, importer, draft, report, live } = drafted;
  const kind = await withSchemas(drafted.kind);
  const isState = source.format === 'state';
  // The manifest's name is the vendor's too, unless the spec gives another.
  const named = { ...draft.spec, name: draft.spec.name === name ? undefined : draft.spec.name };
  // An own kind may have a setting of that name.
  const hasOwnTimeouts = Object.hasOwn(fieldsOf(kind.spec), 'timeouts');
  const standIn = findsVersions ? draft.versionToFindBy : undefined;
  const written = standIn === undefined ? named : withVersion(kind, named, standIn);
  const settings = hasOwnTimeouts ? written : { ...written, timeouts: undefined };
  const shaped = shape(settings, kind.spec, { ...importer, isState, findings: report });
  const subject = `The manifest of ${resource.address} in ${resource.place}`;
  assertWithinLimits(shaped, subject, LIMITS.manifestBytes);
  const parts = [resource, ...(draft.parts ?? [])];
  const { spec, secrets } = hideSecrets(isRecord(shaped) ? shaped : {}, {
    cluster: name,
    schema: kind.spec,
    marked: [...parts.flatMap((part) => part.sensitive ?? []), ...(draft.sensitive ?? [])],
    known: source.secrets,
    held: live?.spec,
    findings: report,
  });

  for (const { path } of stringsIn(shaped).filter(({ text }) => text.includes(UNDECODED)))
    report.unresolved(path, NOT_TEXT);
  for (const [secret, value] of source.secrets ?? [])
    if (value.includes(UNDECODED)) report.unresolved([], `the variable ${secret} ${NOT_TEXT}`);

  const identity = { apiVersion: 'slipway/v1', kind: kind.name, name } as const;
  const lifecycle = {
    ...protectionOf(resource, report),
    ...(!hasOwnTimeouts && deadlinesOf(resource, draft, report)),
  };
  const manifest = { ...identity, connection, spec, ...(Object.keys(lifecycle).length > 0 && { lifecycle }) };
  const checked = await checkManifest(manifest, KINDS);
  for (const { path, message } of checked.valid ? [] : checked.violations)
    report.invalid(path.slice(1), message);
  const addresses = draft.addresses ?? parts.map(({ address }) => address);
  reportDependents(drafted, addresses, source);
  return {
    manifest,
    resource,
    id: live?.id ?? (isState ? draft.id : undefined),
    ...(draft.liveId !== undefined && { completion: live ? 'done' : 'wanted' }),
    lacksVersion: standIn !== undefined,
    addresses,
    secrets,
    connection: withFallback(draft.connection ?? {}, requiredFields(kind)),
    warnings: report.warnings,
    problems: report.problems,
  };
}

function requiredFields({ connection }: LoadedKind): Attributes {
  const missing = connection.safeParse({}).error?.issues.filter(({ code }) => code === 'invalid_type') ?? [];
  return Object.fromEntries(missing.map(({ path }) => [String(path[0]), '']));
}

/** Terraform goes on managing them, and loses the resource that they refer to. */
function reportDependents(
  { resource, report }: Drafted,
  leaving: readonly string[],
  source: ReadSource,
): void {
  const isLeaving = (address: string): boolean =>
    leaving.some((each) => isWithin(withoutKeys(address), withoutKeys(each)));
  const staying = (source.dependentsOf?.(resource.address) ?? []).filter(
    (address) => !isLeaving(address) && !report.hasWarnedOf(address),
  );
  if (staying.length === 0) return;
  report.warn(
    [],
    `what depends on it is not in its manifest: ${staying.join(', ')}. Whatever stays with Terraform needs values in place of its references to the cluster`,
  );
}

/** Uses the vendor's names where they are valid. Clusters that share a name are distinguished by their addresses. */
function manifestNames(drafts: readonly Drafted[]): string[] {
  const shared = repeatedIn(drafts.map(plainName));
  const taken = new Set(drafts.map(plainName).filter((name) => !shared.has(name)));
  return drafts.map((drafted) => {
    const own = plainName(drafted);
    return shared.has(own) ? claimName(slug(`${own}-${labelsOf(drafted.resource)}`), taken) : own;
  });
}

function plainName({ draft, resource }: Drafted): string {
  const name = textOf(draft.name);
  const isSecret = refersToSecret(name) || resource.sensitive?.some(({ text }) => text === name);
  return slug(isSecret ? '' : (name ?? '')) || slug(labelsOf(resource)) || 'cluster';
}

function reportName(drafted: Drafted, name: string): void {
  const { draft, report } = drafted;
  if (name !== plainName(drafted))
    report.warn([], `shares its name with another cluster, so its manifest is named ${name}`);
  else if (textOf(draft.name) !== undefined && draft.name !== name)
    report.warn(['name'], `cannot name a manifest, so that is named ${name}`);
}

function labelsOf({ address, type }: Resource): string {
  return address.replace(`${type}.`, '').replaceAll('module.', '').replaceAll('.', '-');
}

function nothingIn(path: string, { warnings }: ReadSource, { usualTypes }: Importers): SlipwayError {
  const lines = [
    `${displayName(path)} has no cluster that Slipway manages. It looks for ${usualTypes.join(', ')}.`,
    ...KINDS.filter(({ importer }) => !importer).map(({ name }) => `The kind ${name} has no importer.`),
    ...warnings,
  ];
  return new SlipwayError('invalid', lines.join('\n'));
}

/** Each finding as `file:line address path: message`. None quotes a value. */
class Report implements Findings {
  readonly warnings: string[] = [];
  readonly problems: string[] = [];
  readonly #resource: Resource;
  readonly #unresolved: string[] = [];

  constructor(resource: Resource) {
    this.#resource = resource;
  }

  warn(path: Path, message: string): void {
    this.warnings.push(this.#line(path, message));
  }

  /** An importer may have said more about that resource already. */
  hasWarnedOf(address: string): boolean {
    return this.warnings.some((line) => line.includes(` ${address},`));
  }

  unresolved(path: Path, message: string, place?: string): void {
    this.#unresolved.push(formatPath(path));
    this.problems.push(this.#line(path, message, place));
  }

  /** Skips a missing value that has already been reported as unresolved. */
  invalid(path: Path, message: string): void {
    const at = formatPath(path);
    const isReported = this.#unresolved.some((each) => each === at || each.startsWith(`${at}[`));
    if (!isReported) this.problems.push(this.#line(path, message));
  }

  #line(path: Path, message: string, place: string = this.#resource.place): string {
    const subject = `${place} ${this.#resource.address}`;
    return `${subject}${path.length === 0 ? ':' : ''} ${describeViolation({ path: [...path], message })}`;
  }
}
