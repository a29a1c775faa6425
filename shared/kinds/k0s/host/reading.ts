/**
 * Shell text for what every poll asks a host. k0s takes a tenth of a second of processor just to start, and on a
 * small host far more, so curl asks the same sockets where it can. Every call is bounded.
 */
import { dataDirOf, type Host } from '../spec/host.ts';
import { adminConfig, HASHES, kubectl } from './layout.ts';
import { sh, within, type Script } from './shell.ts';

export const CURL = sh`curl -q -sS --noproxy '*' --globoff`;

/** Prints the binary's version, which is remembered until the file changes. */
export const installedVersion: Script = sh`file=$(stat -L -c '%d %i %s %z' "$k0s")
  if ! { read -r known && read -r version; } < ${HASHES}/version || [ "$known" != "$file" ]; then
    version=$(${within(5)} "$k0s" version) && mkdir -p ${HASHES} &&
      printf '%s\\n%s\\n' "$file" "$version" > ${HASHES}/version
  fi
  echo "$version"`;

/** Sets `$server` if curl can call the API as its administrator. */
export function findApi(host: Host): Script {
  return sh`server=
    if [ -f ${dataDirOf(host)}/pki/admin.key ] && command -v curl >/dev/null; then
      server=$(sed -n 's/^ *server: *//p' ${adminConfig(host)})
    fi`;
}

/** After `findApi`. Prints a path of the API, and fails unless the response is a success. */
export function getFromApi(host: Host, path: string, seconds: number): Script {
  return sh`if [ -n "$server" ]; then ${curlApi(host, path, seconds)} -f
    else ${kubectlRaw(host, path, seconds)}; fi`;
}

export function curlApi(host: Host, path: string, seconds: number): Script {
  const pki = `${dataDirOf(host)}/pki`;
  const identity = sh`--cacert ${pki}/ca.crt --cert ${pki}/admin.crt --key ${pki}/admin.key`;
  return sh`${CURL} --max-time ${seconds} ${identity} "$server"${path}`;
}

export function kubectlRaw(host: Host, path: string, seconds: number): Script {
  return sh`${kubectl(host, seconds + 1)} ${`--request-timeout=${seconds}s`} get ${`--raw=${path}`}`;
}
