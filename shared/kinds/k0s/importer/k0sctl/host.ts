/** One of k0sctl's hosts, with the field names of a spec. Where k0sctl lets one setting win over another, so does this. */
import { isAbsolute, join, posix } from 'node:path';
import type { Path } from '../../../../sdk/core.ts';
import {
  blockOf,
  booleanOf,
  isMapping,
  mapBlocks,
  textOf,
  type Attributes,
  type Findings,
} from '../../../../sdk/importer/contract.ts';

export function isOn(value: unknown): boolean {
  return booleanOf(value) === true;
}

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
  return {
    ...host,
    ssh: isMapping(open_ssh) ? open_ssh : host.ssh,
    k0s_binary_path: local(host.k0s_binary_path),
    k0s_download_url: isLocal || isUploaded ? undefined : host.k0s_download_url,
    upload_binary: isUploaded || undefined,
    use_existing_k0s: isOn(host.use_existing_k0s) || undefined,
    files: mapBlocks(host.files, (file) => fileOf({ ...file, src: local(file.src) })),
  };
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
