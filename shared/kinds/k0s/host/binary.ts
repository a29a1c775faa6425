/** Getting k0s onto a host. A binary is checked before it is kept, and kept before anything is stopped. */
import { digestOf } from '../../../sdk/core.ts';
import type { Host } from '../spec/host.ts';
import type { Machine } from '../survey.ts';
import { UPLOADS } from './layout.ts';
import { lines, sh, type Script } from './shell.ts';

/** In a subshell, so that the host's `environment` (a proxy, say) applies to the download alone. */
export function download(host: Host, url: string, target: Script): Script {
  const variables = Object.entries(host.environment ?? {}).map(
    ([name, value]) => sh`export ${`${name}=${value}`};`,
  );
  return sh`( ${variables}
    if command -v curl >/dev/null
    then curl -sSLf --retry 3 --connect-timeout 20 --speed-limit 1024 --speed-time 60 -o ${target} -- ${url}
    else wget -q -T 60 -O ${target} -- ${url}; fi
    ) || { echo Could not download ${url}; exit 1; }`;
}

/** OpenSSL uses the processor's SHA instructions, and is several times as fast as the sha256sum of most systems. */
export function verifyHash(file: Script, expected: Script | string, what: string): Script {
  return sh`actual=$(openssl dgst -sha256 -r < ${file} 2>/dev/null || sha256sum < ${file}); actual=\${actual%% *}
    if [ "$actual" != ${expected} ]; then
      rm -f ${file}; echo The checksum of ${what} is "$actual," not ${expected}; exit 1
    fi`;
}

/** Fills in k0sctl's tokens. */
export function fillUrl(url: string, version: string, arch: string = ''): string {
  const tokens: Record<string, string> = {
    '%v': encodeURIComponent(version),
    '%p': arch,
    '%x': '',
    '%%': '%',
  };
  return url.replace(/%[vpx%]/g, (token) => tokens[token] ?? token);
}

export function downloadUrl({ host, facts }: Machine, version: string, releases: string): string {
  if (host.k0s_download_url !== undefined) return fillUrl(host.k0s_download_url, version, facts.arch);
  return `${releases.replace(/\/+$/, '')}/${encodeURIComponent(version)}/k0s-${version}-${facts.arch}`;
}

/** The list of checksums beside a download, and the download's name in it. */
export function checksumsOf(url: string): { sums: string; asset: string } {
  const [, folder, name = ''] = /^([^?#]*)\/([^/?#]*)/.exec(url) ?? [];
  return { sums: `${folder}/sha256sums.txt`, asset: name.replace(/%2B/gi, '+') };
}

/** The name among the uploads of a binary that Slipway sends. Undefined if the host gets its own. */
export function uploadedBinary(host: Host, version: string): string | undefined {
  if (host.k0s_binary_path !== undefined) return host.k0s_sha256;
  return host.upload_binary ? digestOf(version) : undefined;
}

export function hasBinary({ facts }: Machine, version: string): boolean {
  return facts.installed === version || facts.staged.includes(version);
}

/** Older binaries go, so a host holds two at most: the one it runs, and the one to go on or back to. */
export function stage(machine: Machine, version: string, releases: string): Script {
  const { host } = machine;
  const incoming = sh`"$kept/incoming"`;
  const uploaded = uploadedBinary(host, version);
  return lines(
    sh`mkdir -p "$kept"; rm -f "$kept"/k0s-*`,
    // It is copied, as a move would bring along the SELinux label of /var/lib, with which it may not run.
    uploaded === undefined
      ? fetchBinary(host, downloadUrl(machine, version, releases), incoming)
      : sh`cat ${`${UPLOADS}/${uploaded}`} > ${incoming}; rm -f ${`${UPLOADS}/${uploaded}`}`,
    sh`chmod 755 ${incoming}; found=$(${incoming} version)
      if [ "$found" != ${version} ]; then echo "The binary is k0s $found," not ${version}; exit 1; fi`,
    sh`mv -f ${incoming} "$kept"/${`k0s-${version}`}`,
  );
}

function fetchBinary(host: Host, url: string, incoming: Script): Script {
  if (host.k0s_sha256 !== undefined)
    return lines(download(host, url, incoming), verifyHash(incoming, host.k0s_sha256, url));
  const { sums, asset } = checksumsOf(url);
  return lines(
    download(host, sums, sh`"$kept/sums"`),
    sh`expected=
      while read -r hash name; do
        if [ "$name" = ${asset} ] || [ "$name" = ${`*${asset}`} ]; then expected=$hash; fi
      done < "$kept/sums"
      if [ -z "$expected" ]; then echo ${`${sums} does not list ${asset}. Give the host a k0s_sha256.`}; exit 1; fi`,
    download(host, url, incoming),
    verifyHash(incoming, sh`"$expected"`, url),
  );
}

/** The binary of this version, whether or not it is in place yet. */
export function binaryOf({ facts }: Machine, version: string): Script {
  return facts.installed === version ? sh`"$k0s"` : sh`"$kept"/${`k0s-${version}`}`;
}

/** Puts the staged binary in place in one rename, and keeps the one it replaces. */
export function activate({ facts: { installed } }: Machine, version: string): Script {
  if (installed === version) return lines();
  return lines(
    installed !== undefined && sh`ln -f "$k0s" "$kept"/${`k0s-${installed}`}`,
    sh`mv -f "$kept"/${`k0s-${version}`} "$k0s"`,
    sh`if command -v restorecon >/dev/null; then restorecon "$k0s" || :; fi`,
  );
}
