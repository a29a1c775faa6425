/** What k0s is running on a host: by its own status or, while it gives none, by its process. */
import * as z from 'zod';
import { parseFlags, type InstallFlags } from '../install-flags.ts';
import { isController, type Host, type Role } from '../spec/host.ts';
import { VERSION } from '../versions.ts';
import { servicePid } from './init.ts';
import type { HostFacts } from './probe.ts';
import { CURL } from './reading.ts';
import { jsonIn, linesOf, section, sh, within, type Script } from './shell.ts';

export interface Running {
  readonly version: string;
  readonly role: Role;
  readonly flags: InstallFlags;
  readonly reachesApi: boolean;
}

export const STATUS_SOCKET = '/run/k0s/status.sock';
const STATUS_SECONDS = 8;
/** The unit of a process's start time in /proc. */
const TICKS_PER_SECOND = 100;

const statusSchema = z
  .object({
    Version: z.string().regex(VERSION),
    Role: z.string(),
    Workloads: z.boolean().optional(),
    SingleNode: z.boolean().optional(),
    Args: z.array(z.string()).nullish(),
    WorkerToAPIConnectionStatus: z.object({ Success: z.boolean() }).nullish(),
  })
  .transform((status): Running => {
    const controller = status.SingleNode ? 'single' : status.Workloads ? 'controller+worker' : 'controller';
    return {
      version: status.Version,
      role: status.Role === 'worker' ? 'worker' : controller,
      flags: parseFlags(status.Args ?? []),
      reachesApi: status.WorkerToAPIConnectionStatus?.Success ?? true,
    };
  });

/**
 * On a host with a kubelet, the status waits for the API, which without quorum takes minutes. 28 is curl's timeout.
 * A binary that has been replaced is asked for its version through /proc.
 */
export function probeProcess(host: Host): Script {
  return sh`${section('status')}
    if [ ! -e ${STATUS_SOCKET} ]; then false
    elif [ -S ${STATUS_SOCKET} ] && command -v curl >/dev/null
    then ${CURL} -f --max-time ${STATUS_SECONDS} --unix-socket ${STATUS_SOCKET} http://localhost/status
    else ${within(STATUS_SECONDS)} "$k0s" status -o json; fi
    code=$?
    if [ "$code" != 0 ]; then
      ${section('hung')}; case $code in 28 | 124 | 137) echo yes ;; esac
      process=/proc/$(${servicePid(host)})
      ${section('arguments')}; tr '\\000' '\\n' < "$process/cmdline"
      ${section('times')}; cut -d ' ' -f 1 /proc/uptime; cut -d ' ' -f 22 "$process/stat"
      ${section('process')}
      if [ "$process/exe" -ef "$k0s" ]; then echo "$version"; else ${within(3)} "$process/exe" version; fi
    fi`;
}

/** `now` is the host's time, in whole seconds. */
export function readProcess(
  host: Host,
  read: (section: string) => string,
  now: number,
): Pick<HostFacts, 'running' | 'starting'> {
  const reported = jsonIn(read('status'), statusSchema);
  const args = linesOf(read('arguments'));
  const version = [read('process'), read('version')].find((text) => VERSION.test(text));
  // With no process, OpenRC's id is empty, and /proc/cmdline is the kernel's.
  const isK0s = args.includes(isController(host) ? 'controller' : 'worker');
  if (reported || !isK0s || version === undefined) return { running: reported, starting: undefined };

  const flags = parseFlags(args);
  const running = statusSchema.parse({
    Version: version,
    Role: isController(host) ? 'controller' : 'worker',
    Workloads: flags.get('--enable-worker') === 'true',
    SingleNode: flags.get('--single') === 'true',
    Args: args,
    WorkerToAPIConnectionStatus: { Success: false },
  });
  if (read('hung') !== '') return { running, starting: undefined };
  const [uptime = NaN, ticks = NaN] = linesOf(read('times')).map(Number);
  return {
    running: undefined,
    starting: { ...running, since: Math.floor(now - uptime + ticks / TICKS_PER_SECOND) },
  };
}
