/** Finds out what a path holds, and hands it to the reader for that format. */
import { readdir, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf, SlipwayError } from '../../shared/model/errors.ts';
import { isRecord } from '../../shared/model/json.ts';
import { LIMITS } from '../../shared/model/limits.ts';
import { displayName, readText } from '../documents/files.ts';
import { isConfigurationFile } from './hcl/files.ts';
import { readConfiguration } from './hcl/module.ts';
import { readK0sctl } from '../../shared/kinds/k0s/importer/k0sctl/read.ts';
import { isClusterType } from './importers.ts';
import type { Source } from '../../shared/model/source.ts';
import { readState, STATE_BYTES } from './state.ts';

export interface ReadOptions {
  readonly varFiles?: readonly string[];
  readonly environment: Readonly<Record<string, string | undefined>>;
}

const STATE_FILE = 'terraform.tfstate';
const USUAL_FILES = [STATE_FILE, 'k0sctl.yaml', 'k0sctl.yml'];
const HCL_BLOCK = /^[ \t]*(resource|module|variable|provider)[ \t]+"[^"\n]*"[^{\n]*\{/m;

export async function readSource(path: string, options: ReadOptions): Promise<Source> {
  const isFolder = (await stat(path).catch(() => undefined))?.isDirectory();
  const source = await (isFolder ? readFolder(path, options) : readFile(path, options));
  if (options.varFiles && source.format !== 'configuration') {
    throw new SlipwayError('invalid', `--var-file is for .tf files, and ${displayName(path)} is not one.`);
  }
  return source;
}

async function readFolder(folder: string, options: ReadOptions): Promise<Source> {
  const names = await readdir(folder);
  if (names.some(isConfigurationFile)) {
    const source = await readConfiguration({ folder }, options);
    if (!names.includes(STATE_FILE)) return source;
    const hint = `${join(folder, STATE_FILE)} was not read. It holds every value, so it is the better source`;
    return { ...source, warnings: [hint, ...source.warnings] };
  }
  const usual = USUAL_FILES.find((name) => names.includes(name));
  if (usual !== undefined) return readFile(join(folder, usual), options);
  throw new SlipwayError(
    'invalid',
    `${folder} holds no .tf file, ${STATE_FILE} or k0sctl.yaml. Name the file.`,
  );
}

async function readFile(path: string, options: ReadOptions): Promise<Source> {
  if (/\.tf(\.json)?$/i.test(path)) return readConfiguration({ path, text: await readText(path) }, options);

  const file = displayName(path);
  const text = await readText(path, /\.ya?ml$/i.test(path) ? LIMITS.manifestFileBytes : STATE_BYTES);
  if (text.trim() === '') throw new SlipwayError('invalid', `${file} is empty.`);
  if (/^\s*\{/.test(text) && !/\.ya?ml$/i.test(path)) {
    const json = parseJson(file, text);
    if (isRecord(json) && !('apiVersion' in json)) return readState(file, json, isClusterType);
  }
  if (Buffer.byteLength(text) > LIMITS.manifestFileBytes) {
    const limit = `${LIMITS.manifestFileBytes / 2 ** 20} MB`;
    throw new SlipwayError('too-large', `${file} is not state, and is larger than the limit of ${limit}.`);
  }
  if (/k0sctl\.k0sproject\.io/.test(text) || /\.ya?ml$/i.test(path))
    return readK0sctl(path, text, options.environment);
  if (HCL_BLOCK.test(text)) return readConfiguration({ path, text }, options);
  throw new SlipwayError(
    'invalid',
    `${file} is not Terraform state, a .tf file or a k0sctl.yaml. State is one JSON object with nothing ` +
      'around it, as `terraform state pull` and `terraform show -json` print it.',
  );
}

function parseJson(file: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    // The parser's own message quotes the file, and state holds secrets.
    const position = /at position (\d+)/.exec(messageOf(error))?.[1];
    const line = position === undefined ? '' : `:${text.slice(0, Number(position)).split('\n').length}`;
    throw new SlipwayError(
      'invalid',
      `${file}${line} is not valid JSON; it may be cut short or edited. Fetch it again with \`terraform state pull\`.`,
    );
  }
}
