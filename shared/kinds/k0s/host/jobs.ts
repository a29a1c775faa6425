/**
 * Whatever changes a host runs there detached, under a name. It outlives the connection and the Lambda, and
 * launching the same name again does nothing.
 */
import type { Host } from '../spec/host.ts';
import { JOBS, LOCK_FILE, OWNER_FILE, prelude } from './layout.ts';
import { lines, sh, type Script } from './shell.ts';

export interface Job {
  readonly name: string;
  readonly state: 'running' | 'done' | 'failed';
  /** The end of a failed job's output, in whole lines as they were written, which the engine can mask. */
  readonly log: string;
}

export interface Lease {
  readonly holder: string;
  readonly seconds: number;
}

/** A job whose process is gone without a result is not listed, and so is launched again. */
export const listJobs: Script = sh`
  for job in ${JOBS}/*; do
    if [ -f "$job/status" ]; then
      read -r status < "$job/status"
      if [ "$status" = 0 ]; then echo "\${job##*/} done"
      else echo "\${job##*/} failed $status"; tail -n 8 "$job/log" | sed 's/^/|/'; echo; fi
    elif [ -f "$job/pid" ] && { kill -0 "$(cat "$job/pid")" || [ -f "$job/status" ]; }; then
      echo "\${job##*/} running"
    fi
  done`;

export function readJobs(output: string): Job[] {
  const entries = output.matchAll(/^([^|\s]+) (running|done|failed) ?(\d*)((?:\n\|[^\n]*)*)/gm);
  return [...entries].map(([, name = '', state, status, quoted = '']) => ({
    name,
    state: state as Job['state'],
    log: state === 'failed' ? `${quoted.replaceAll('\n|', '\n')} (exit status ${status})`.trim() : '',
  }));
}

export function jobLog(name: string, count: number): Script {
  return sh`tail -n ${count} ${`${JOBS}/${name}/log`} 2>&1`;
}

/** Takes or renews the host's lock, and sets `$rival` if another holds it. It expires unless it is renewed. */
function takeLock({ holder, seconds }: Lease): Script {
  return sh`
    mkdir -p ${JOBS}; now=$(date +%s); lease="$((now + ${seconds})) "${holder}; rival=
    if ! (set -C; echo "$lease" > ${LOCK_FILE}) 2>/dev/null; then
      read -r expiry rival < ${LOCK_FILE} || :
      if [ "$rival" = ${holder} ] || [ "\${expiry:-0}" -lt "$now" ]; then
        rival=; echo "$lease" > ${LOCK_FILE}.$$; mv -f ${LOCK_FILE}.$$ ${LOCK_FILE}
      fi
    fi`;
}

/** A host that holds nothing of a cluster is locked only once a job is launched on it. */
export function renewLock(lease: Lease): Script {
  return sh`if [ -f ${OWNER_FILE} ] || [ -f "$k0s" ]; then ${takeLock(lease)}
    echo "$rival"; fi`;
}

const SUPERVISE =
  'sh "$1/script" > "$1/log" 2>&1; echo $? > "$1/ended"; rm -f "$1/script"; mv "$1/ended" "$1/status"';

/** Most jobs end within this, and the step then goes straight on. Longer ones are left to the next poll. */
const LINGER_SECONDS = 6;

/** Prints `locked` if it could not, and `ended` if the job was quick. Other steps' finished jobs are cleared away. */
export function launch(host: Host, step: string, label: string, body: Script, lease: Lease): Script {
  const script = lines(sh`set -e; umask 022; cd /`, prelude(host), body);
  return sh`
    set -e; umask 077
    ${takeLock(lease)}
    if [ -n "$rival" ]; then echo locked; exit 0; fi
    job=${`${JOBS}/${step}-${label}`}
    for other in ${JOBS}/*; do
      case "\${other##*/}" in ${step}-*) ;; *) if [ -f "$other/status" ]; then rm -rf "$other"; fi ;; esac
    done
    if [ -f "$job/pid" ] && kill -0 "$(cat "$job/pid")" 2>/dev/null; then exit 0; fi
    if [ -f "$job/status" ]; then exit 0; fi
    mkdir -p "$job"
    printf '%s\\n' ${script.text} > "$job/script"
    setsid nohup sh -c ${SUPERVISE} slipway-job "$job" </dev/null >/dev/null 2>&1 &
    echo $! > "$job/pid"
    left=${LINGER_SECONDS * 20}
    while [ ! -f "$job/status" ] && [ "$left" -gt 0 ] && sleep 0.05; do left=$((left - 1)); done
    if [ -f "$job/status" ]; then echo ended; fi`;
}
