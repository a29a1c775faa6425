/** One of k0sctl's hosts, with the field names of a spec. Where k0sctl lets one setting win over another, so does this. */
import { isAbsolute, join, posix } from 'node:path';
import { quote, split } from 'shlex';
import { tryOrUndefined, type Path } from '../../../../sdk/core.ts';
import {
  blockOf,
  booleanOf,
  isMapping,
  mapBlocks,
  textOf,
  type Attributes,
  type Findings,
} from '../../../../sdk/importer/contract.ts';
import { KUBELET_ARGS, longNameOf } from '../../install-flags.ts';

/** These matter to one run of `k0s install`, and not to how the host then runs. */
const OF_ONE_RUN = ['--force', '--start', '--token-file'];
const PATH_FIELDS: Record<string, string> = {
  '--data-dir': 'data_dir',
  '--kubelet-root-dir': 'kubelet_root_dir',
  '--config': 'config_path',
};

export function isOn(value: unknown): boolean {
  return booleanOf(value) === true;
}

/** `dynamic_config` is set if one of its flags asks for that. */
export function hostOf(written: Attributes, folder: string, path: Path, findings: Findings): Attributes {
  const { open_ssh, localhost, winrm, win_rm, reset: _reset, ...host } = written;
  if (isOn(localhost) || isOn(blockOf(localhost).enabled) || (winrm ?? win_rm))
    findings.unresolved(
      [...path, 'ssh'],
      'is required: Slipway reaches hosts over SSH, not as localhost or by WinRM',
    );
  if (isMapping(open_ssh))
    findings.warn([...path, 'openSSH'], 'became `ssh`, whose user is root unless it or ssh_config names one');
  // k0sctl finds files from its own file's folder, and these paths will be read from the manifest's.
  const local = (source: unknown): unknown =>
    typeof source !== 'string' || isAbsolute(source) || /^(\w+:\/\/|~|$)/.test(source)
      ? source
      : join(folder, source);
  const isLocal = textOf(host.k0s_binary_path) !== undefined;
  const isUploaded = isOn(host.upload_binary) && !isLocal;
  if (isUploaded && textOf(host.k0s_download_url))
    findings.warn(
      [...path, 'k0sDownloadURL'],
      "is left out: with uploadBinary, Slipway downloads from the connection's `release_url`",
    );
  return withFlagsLifted({
    ...host,
    ssh: isMapping(open_ssh) ? open_ssh : host.ssh,
    k0s_binary_path: local(host.k0s_binary_path),
    k0s_download_url: isLocal || isUploaded ? undefined : host.k0s_download_url,
    upload_binary: isUploaded || undefined,
    use_existing_k0s: isOn(host.use_existing_k0s) || undefined,
    files: mapBlocks(host.files, (file) => fileOf({ ...file, src: local(file.src) })),
  });
}

function fileOf(file: Attributes): Attributes {
  const [src, folder] = [textOf(file.src), textOf(file.dst_dir)];
  const isUrl = src?.includes('://') === true;
  const isData = !isUrl && textOf(file.data)?.trim();
  // k0sctl keeps a URL's query in the file's name.
  const name = isData ? textOf(file.name) : isUrl && /[?#]/.test(src) ? posix.basename(src) : undefined;
  const dst = file.dst || (folder !== undefined && name !== undefined ? posix.join(folder, name) : undefined);
  return {
    ...file,
    src: isData ? undefined : file.src,
    data: src === undefined || isData ? file.data : undefined,
    dst,
    dst_dir: dst === undefined ? file.dst_dir : undefined,
  };
}

/** In k0sctl these flags override the host's fields. A spec has only the fields. */
function withFlagsLifted(host: Attributes): Attributes {
  const lifted = { ...host };
  const flags =
    Array.isArray(host.install_flags) &&
    withValuesJoined(host.install_flags).flatMap((flag) => {
      const parsed = typeof flag === 'string' ? parseFlag(flag) : undefined;
      if (!parsed) return flag === '' ? [] : [flag];
      return lift(lifted, parsed.name, parsed.value) ? [] : [parsed.text];
    });
  if (flags) lifted.install_flags = flags.length > 0 ? flags : undefined;
  // k0sctl does not check this on a lone host, and passes the flag to a controller+worker only.
  if (lifted.role === 'single') lifted.no_taints = undefined;
  return lifted;
}

/** k0sctl puts the entries on one command line, so a value may have an entry of its own. */
function withValuesJoined(entries: readonly unknown[]): unknown[] {
  const joined: unknown[] = [];
  for (const entry of entries) {
    const last = joined.at(-1);
    const isValue = typeof entry === 'string' && /^[^-]/.test(entry) && !/^["']-/.test(entry);
    if (isValue && typeof last === 'string' && /^--?[\w.-]+$/.test(last))
      joined.splice(-1, 1, `${last} ${entry}`);
    else joined.push(entry);
  }
  return joined;
}

function lift(host: Attributes, name: string, value: string): boolean {
  const isSet = booleanOf(value) ?? value !== '0';
  const field = PATH_FIELDS[name];
  const [variable = '', ...text] = value.split('=');
  if (field) host[field] = value;
  else if (name === '--no-taints') host.no_taints = isSet;
  else if (name === '--enable-dynamic-config') host.dynamic_config = isSet;
  else if (name === '--env') host.environment = { [variable]: text.join('='), ...blockOf(host.environment) };
  else if (name === '--single') host.role = isSet ? 'single' : host.role;
  else if (name === '--enable-worker')
    host.role = isSet && host.role !== 'single' ? 'controller+worker' : host.role;
  else return OF_ONE_RUN.includes(name);
  return true;
}

/** To k0sctl an entry is one flag, and all that follows its name is the value. `text` says the same to a shell. */
function parseFlag(written: string): { name: string; value: string; text: string } | undefined {
  const unquoted = (text: string): string => {
    const words = /^["']/.test(text) ? tryOrUndefined(() => split(text)) : undefined;
    return words?.join(' ') ?? text;
  };
  const [, given, rest] = /^(--?[\w.-]+)(?:[= ](.*))?$/.exec(unquoted(written.trim())) ?? [];
  if (given === undefined) return undefined;
  const name = longNameOf(given);
  let value = rest === undefined ? 'true' : unquoted(rest.trim());
  // k0sctl takes the quotes off each of the kubelet's arguments.
  if (name === KUBELET_ARGS) value = tryOrUndefined(() => split(value))?.join(' ') ?? value;
  const words = tryOrUndefined(() => split(written))?.join('\n');
  const isPlain = rest === undefined ? [given] : [`${given}=${value}`, `${given}\n${value}`];
  return {
    name,
    value,
    text: isPlain.includes(words ?? '') ? written : `${given}${rest === undefined ? '' : `=${quote(value)}`}`,
  };
}
