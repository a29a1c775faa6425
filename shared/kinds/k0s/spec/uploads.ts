/** The files that a spec needs uploaded. It imports only types, as the kind loads it at every start. */
import type { HostFile } from './files.ts';
import type { Spec } from './spec.ts';

export function isUrl(source: string | undefined): source is string {
  return /^https?:\/\//.test(source ?? '');
}

export function isUpload(file: HostFile): boolean {
  return file.src !== undefined && !isUrl(file.src);
}

export function uploadsIn(files: readonly HostFile[] = []): string[] {
  return files.filter(isUpload).flatMap(({ sha256 }) => sha256 ?? []);
}

export function uploadsOf({ hosts }: Pick<Spec, 'hosts'>): string[] {
  return hosts.flatMap(({ files, k0s_binary_path, k0s_sha256 }) => [
    ...uploadsIn(files),
    ...(k0s_binary_path === undefined || k0s_sha256 === undefined ? [] : [k0s_sha256]),
  ]);
}
