/** Finds out what a path holds, and hands it to the reader for that format. */
import { readdir, stat } from 'node:fs/promises';
import { basename, dirname, join, resolve } from 'node:path';
import { glob } from 'tinyglobby';
import { describeViolation, messageOf, SlipwayError } from '../../shared/model/errors.ts';
import type { FileFormat, SourceFile, YamlDocument } from '../../shared/model/importer.ts';
import { isRecord } from '../../shared/model/json.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { displayName, lineAt, readLenientText, unreadable } from '../documents/files.ts';
import { assertFewEnough } from '../documents/limits.ts';
import { errorListing } from '../documents/read.ts';
import { YamlParser } from '../documents/yaml.ts';
import { isConfigurationFile } from './hcl/files.ts';
import { readConfiguration, type ConfigurationOptions } from './hcl/module.ts';
import type { ReadSource } from './source.ts';
import { readState, STATE_BYTES } from './state.ts';

const STATE_FILE = 'terraform.tfstate';
const HCL_BLOCK = /^[ \t]*(resource|module|variable|provider)[ \t]+"[^"\n]*"[^{\n]*\{/m;
const ALTERNATIVES = new Intl.ListFormat('en-GB', { type: 'disjunction' });

/** `more` are for a tool that describes one cluster in several files. */
export async function readSource(
  path: string,
  options: ConfigurationOptions,
  more: readonly string[] = [],
): Promise<ReadSource> {
  const readOne = (await isFolder(path)) ? readFolder : readFile;
  const source = await (more.length > 0 ? readSeveral([path, ...more], options) : readOne(path, options));
  if (options.varFiles && source.format !== 'configuration') {
    throw new SlipwayError('invalid', `--var-file is for .tf files, and ${displayName(path)} is not one.`);
  }
  return source;
}

async function isFolder(path: string): Promise<boolean> {
  return (await stat(path).catch(() => undefined))?.isDirectory() === true;
}

async function readSeveral(paths: readonly string[], options: ConfigurationOptions): Promise<ReadSource> {
  const source = await readSpanning(paths, options);
  if (source) return source;
  const names = options.importers.fileFormats
    .filter(({ maySpanFiles }) => maySpanFiles)
    .map(({ type }) => type);
  throw new SlipwayError(
    'invalid',
    `Only ${ALTERNATIVES.format(names)} spreads a cluster over several paths, and none of these is its. Give one.`,
  );
}

/** A folder stands for all the YAML files below it. Returns undefined if none is of a format that spans files. */
async function readSpanning(
  paths: readonly string[],
  options: ConfigurationOptions,
): Promise<ReadSource | undefined> {
  const found = await Promise.all(
    paths.map(async (path) => ((await isFolder(path)) ? yamlFilesIn(path) : [path])),
  );
  const distinct = [...new Map(found.flat().map((path) => [resolve(path), path])).values()];
  assertFewEnough(displayName(paths[0] ?? ''), distinct.length, 'files');
  const files: SourceFile[] = [];
  let left: number = LIMITS.manifestFileBytes;
  for (const path of distinct) {
    const text = await readLenientText(path, LIMITS.manifestFileBytes);
    left -= Buffer.byteLength(text);
    if (left < 0)
      throw new SlipwayError(
        'too-large',
        `Together, the files are larger than the limit of ${LIMITS.manifestFileBytes / 2 ** 20} MB.`,
      );
    files.push(sourceFile(path, text, options));
  }
  const [first, ...more] = files;
  const format = options.importers.fileFormats.find(
    ({ maySpanFiles, signature }) => maySpanFiles && files.some(({ text }) => signature.test(text)),
  );
  return first && format && readWith(format, first, more);
}

async function yamlFilesIn(folder: string): Promise<string[]> {
  return (await glob('**/*.{yaml,yml}', { cwd: resolve(folder) })).sort().map((name) => join(folder, name));
}

function sourceFile(path: string, text: string, { environment }: ConfigurationOptions): SourceFile {
  const name = displayName(path);
  return { name, folder: dirname(path), text, environment, parseYaml: (yaml) => parseYaml(name, yaml) };
}

function readWith(format: FileFormat, file: SourceFile, more?: readonly SourceFile[]): ReadSource {
  const { secrets, ...cluster } = format.read(file, more);
  const resources = [{ ...cluster, type: format.type, module: '' }];
  return { format: 'file', afterImport: format.afterImport, resources, warnings: [], secrets };
}

async function readFolder(folder: string, options: ConfigurationOptions): Promise<ReadSource> {
  const names = await readdir(folder).catch((error: unknown) => Promise.reject(unreadable(folder, error)));
  if (names.some(isConfigurationFile)) {
    const source = await readConfiguration({ folder }, options);
    if (!names.includes(STATE_FILE)) return source;
    const hint = `${join(folder, STATE_FILE)} was not read. It holds every value, so it is the better source`;
    return { ...source, warnings: [hint, ...source.warnings] };
  }
  const formats = options.importers.fileFormats;
  const usual = [STATE_FILE, ...formats.flatMap(({ fileNames }) => fileNames)];
  const found = usual.find((name) => names.includes(name));
  if (found !== undefined) {
    const source = await readFile(join(folder, found), options);
    const maySpan = formats.some(({ maySpanFiles, fileNames }) => maySpanFiles && fileNames.includes(found));
    if (!maySpan || (await yamlFilesIn(folder)).length === 1) return source;
    const hint = `only ${found} was read. If the other YAML files in ${folder} belong to it, name them all`;
    return { ...source, warnings: [hint, ...source.warnings] };
  }
  const spanning = await readSpanning([folder], options);
  if (spanning) return spanning;
  const wanted = ['.tf file', STATE_FILE, ...formats.map(({ fileNames }) => fileNames[0])];
  throw new SlipwayError('invalid', `${folder} holds no ${ALTERNATIVES.format(wanted)}. Name the file.`);
}

async function readFile(path: string, options: ConfigurationOptions): Promise<ReadSource> {
  if (/\.tf(\.json)?$/i.test(path))
    return readConfiguration({ path, text: await readLenientText(path) }, options);

  const file = displayName(path);
  const isYaml = /\.ya?ml$/i.test(path);
  const text = await readLenientText(path, isYaml ? LIMITS.manifestFileBytes : STATE_BYTES);
  if (text.trim() === '') throw new SlipwayError('invalid', `${file} is empty.`);
  if (/^\s*\{/.test(text) && !isYaml) {
    const json = parseJson(file, text);
    if (isRecord(json) && !('apiVersion' in json)) return readState(file, json, options.importers);
  }
  if (Buffer.byteLength(text) > LIMITS.manifestFileBytes) {
    const limit = `${LIMITS.manifestFileBytes / 2 ** 20} MB`;
    throw new SlipwayError('too-large', `${file} is not state, and is larger than the limit of ${limit}.`);
  }

  const formats = options.importers.fileFormats;
  const format =
    formats.find(({ signature }) => signature.test(text)) ??
    formats.find(({ fileNames }) => fileNames.includes(basename(path)));
  if (format) return readWith(format, sourceFile(path, text, options));
  if (HCL_BLOCK.test(text) && !isYaml) return readConfiguration({ path, text }, options);
  const wanted = [
    'Terraform state',
    'a .tf file',
    ...formats.map(({ fileNames: [name] }) => `${/^[aeiou]/.test(name) ? 'an' : 'a'} ${name}`),
  ];
  throw new SlipwayError(
    'invalid',
    `${file} is not ${ALTERNATIVES.format(wanted)}. State is one JSON object with nothing ` +
      'around it, as `terraform state pull` and `terraform show -json` print it.',
  );
}

/** Messages give no column, as the text may have had variables expanded in it. */
function parseYaml(file: string, text: string): YamlDocument[] {
  const { documents, problems } = new YamlParser(LIMITS.manifestBytes).parse(file, text);
  if (problems.length === 0) return documents;
  throw errorListing(problems.map((problem) => `${file}:${problem.line} ${describeViolation(problem)}`));
}

function parseJson(file: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the file, and state holds secrets.
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position === undefined ? '' : `:${lineAt(text, Number(position))}`;
    throw new SlipwayError(
      'invalid',
      `${file}${line} is not valid JSON; it may be cut short or edited. Fetch it again with \`terraform state pull\`.`,
    );
  }
}
