/** A host's `files`: telling whether it has them, and the scripts that put them there. */
import { createHash } from 'node:crypto';
import { posix } from 'node:path';
import { digestOf } from '../../../sdk/core.ts';
import { destinationOf, type HostFile } from '../spec/files.ts';
import type { Host } from '../spec/host.ts';
import { isUrl } from '../spec/uploads.ts';
import type { Machine } from '../survey.ts';
import { download, fillUrl, verifyHash } from './binary.ts';
import { HASHES, RECEIPTS, UPLOADS } from './layout.ts';
import { lines, section, sh, write, type Script } from './shell.ts';

export interface FileFacts {
  /** Undefined if the file does not exist. */
  readonly mode: number | undefined;
  readonly user: string;
  readonly group: string;
  readonly hash: string;
  /** Which URL Slipway last fetched to this path. */
  readonly receipt: string;
}

/** In place of the hash of a large file that the host is still reading. */
export const READING = 'reading';

const LARGE_BYTES = 2 ** 20;
const REMEMBER = 'sha256sum < "$1" > "$2.new" && mv "$2.new" "$2"';

/** A large file is read once for each change, in the background. A probe waits 5 s at most for all of them. */
const HASH_FUNCTION = sh`patience=50
  hash_of() {
    set -- "$1" $(stat -L -c '%s %d-%i-%Z' "$1")
    if [ "\${2:-0}" -le ${LARGE_BYTES} ]; then sha256sum < "$1"; return; fi
    known=${HASHES}/$2-$3
    if [ ! -s "$known" ] && ! kill -0 "$(cat "$known.pid")"; then
      mkdir -p ${HASHES}
      setsid nohup sh -c ${REMEMBER} slipway-hash "$1" "$known" </dev/null >/dev/null 2>&1 &
      echo $! > "$known.pid"
    fi
    while [ ! -s "$known" ] && [ "$patience" -gt 0 ]; do sleep 0.1; patience=$((patience - 1)); done
    cat "$known" || echo ${READING}
  }`;

export function probeFiles({ files = [] }: Host): Script {
  return lines(
    files.length > 0 && HASH_FUNCTION,
    files.map((file, index) => {
      const path = destinationOf(file);
      const content = hashOf(file) === undefined ? sh`cat ${receiptPath(file)}` : sh`hash_of ${path}`;
      return sh`${section(`file ${index}`)}; stat -c '%a %U %G' ${path} && ${content}`;
    }),
  );
}

export function readFiles({ files = [] }: Host, read: (section: string) => string): FileFacts[] {
  return files.map((file, index) => {
    const [mode, user = '', group = '', content = ''] = read(`file ${index}`).split(/\s+/);
    const [hash, receipt] = hashOf(file) === undefined ? ['', content] : [content, ''];
    return { mode: mode ? Number.parseInt(mode, 8) : undefined, user, group, hash, receipt };
  });
}

/** With the tokens of each URL filled in. The name on the host keeps them, so an upgrade replaces the file. */
export function filesAt({ host, facts }: Machine, version: string): HostFile[] {
  return (host.files ?? []).map((file) => {
    if (!isUrl(file.src)) return file;
    return { ...file, src: fillUrl(file.src, version, facts.arch), dst: destinationOf(file) };
  });
}

function hashOf({ data, sha256 }: HostFile): string | undefined {
  return data === undefined ? sha256 : createHash('sha256').update(data).digest('hex');
}

/** A download with no hash is fetched once for each URL, and leaves this as its receipt. */
export function receiptOf(file: HostFile): string {
  return `url-${digestOf([file.src, destinationOf(file)])}`;
}

function receiptPath(file: HostFile): string {
  return `${RECEIPTS}/${digestOf(destinationOf(file))}`;
}

/** `presumed` are the receipts to go by where the path has none. Only the mode and owner that are given count. */
export function hasFile(file: HostFile, found: FileFacts | undefined, presumed: readonly string[]): boolean {
  if (found?.mode === undefined) return false;
  const wanted = hashOf(file);
  const isAccount = (name: string | undefined, actual: string): boolean =>
    name === undefined || name === actual || /^\d+$/.test(name);
  const receipts = found.receipt === '' ? presumed : [found.receipt];
  return (
    (wanted === undefined ? receipts.includes(receiptOf(file)) : [wanted, READING].includes(found.hash)) &&
    (file.perm === undefined || found.mode === Number.parseInt(file.perm, 8)) &&
    isAccount(file.user, found.user) &&
    isAccount(file.group, found.group)
  );
}

/** All that placing the file changes. */
export function pathsOf(file: HostFile): string[] {
  return [destinationOf(file), receiptPath(file)];
}

function draftOf(file: HostFile): string {
  return `${UPLOADS}/draft-${receiptOf(file)}`;
}

/** Gets the content onto the host, and changes nothing that k0s reads. A download is not repeated. */
export function prepareFile(host: Host, file: HostFile): Script {
  const draft = draftOf(file);
  if (file.data !== undefined) return write(draft, file.data);
  if (!isUrl(file.src)) return sh`rm -f ${draft}; ln ${`${UPLOADS}/${file.sha256}`} ${draft}`;
  return lines(
    sh`mkdir -p ${UPLOADS}; chmod 700 ${UPLOADS}
      if [ ! -f ${draft} ]; then
        ${download(host, file.src, sh`${`${draft}.new`}`)}
        mv -f ${`${draft}.new`} ${draft}
      fi`,
    file.sha256 !== undefined && verifyHash(sh`${draft}`, file.sha256, file.src),
  );
}

/** It is copied, so that it gets the SELinux label of its folder. */
export function placeFile(file: HostFile): Script {
  const path = destinationOf(file);
  const [folder, beside] = [posix.dirname(path), `${path}.slipway`];
  const owner = [file.user, file.group].join(':').replace(/:$/, '');
  return lines(
    sh`if [ ! -d ${folder} ]; then mkdir -p ${folder}; chmod ${file.dir_perm ?? '755'} ${folder}; fi
      (umask 077; cat ${draftOf(file)} > ${beside}); rm -f ${draftOf(file)}`,
    owner !== '' && sh`chown ${owner} ${beside}`,
    sh`chmod ${file.perm ?? '644'} ${beside}; mv -f ${beside} ${path}`,
    write(receiptPath(file), receiptOf(file)),
  );
}
