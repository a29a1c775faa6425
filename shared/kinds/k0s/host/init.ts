/** The k0s service under systemd and OpenRC. */
import { split } from 'shlex';
import type { Host } from '../spec/host.ts';
import type { Machine } from '../survey.ts';
import * as layout from './layout.ts';
import { lines, linesOf, sh, write, type Script } from './shell.ts';

export function stop({ host, facts }: Machine): Script {
  const service = layout.serviceOf(host);
  return facts.init === 'openrc'
    ? stopUnderOpenrc(service)
    : sh`if [ -f ${layout.serviceFile(host, facts.init)} ]; then systemctl stop ${service}; fi`;
}

/** OpenRC reports success after 5 s, even if k0s still runs. This gives it 90 s and then kills it, as systemd does. */
function stopUnderOpenrc(service: string): Script {
  return sh`if [ -f ${`/etc/init.d/${service}`} ]; then
      pid=$(cat ${openrcPidFile(service)} 2>/dev/null || echo none)
      rc-service ${service} stop || rc-service ${service} zap
      waited=0
      while [ $waited -lt 95 ] && grep -q k0s "/proc/$pid/cmdline" 2>/dev/null; do
        if [ $waited = 90 ]; then kill -9 "$pid" || :; fi
        sleep 1; waited=$((waited + 1))
      done
    fi`;
}

export function start({ host, facts }: Machine): Script {
  const service = layout.serviceOf(host);
  return lines(
    sh`date +%s > ${layout.STARTED_FILE}`,
    facts.init === 'openrc'
      ? sh`rc-service ${service} start`
      : sh`systemctl daemon-reload; systemctl reset-failed ${service} 2>/dev/null || :; systemctl start ${service}`,
  );
}

export function serviceLog({ host, facts }: Machine, count: number = 6): Script {
  const service = layout.serviceOf(host);
  return facts.init === 'openrc'
    ? sh`cat /var/log/k0s.log /var/log/k0s.err ${`/var/log/${service}.log`} ${`/var/log/${service}.err`} 2>/dev/null | tail -n ${count}`
    : sh`journalctl -u ${service} -n ${count} --no-pager -o cat 2>&1 || :`;
}

/** Prints the id of the service's process. */
export function servicePid(host: Host): Script {
  const service = layout.serviceOf(host);
  return sh`cat ${openrcPidFile(service)} || systemctl show -p MainPID ${service} | cut -d= -f2`;
}

function openrcPidFile(service: string): string {
  return `/run/openrc/options/${service}/child_pid`;
}

export function writeEnvironment({ host, facts }: Machine, environment: Record<string, string>): Script {
  const path = layout.environmentFile(host, facts.init);
  const pairs = Object.entries(environment).map(([name, value]) => `${name}=${value}`);
  // Other settings in the file, such as limits, are not the manifest's to remove.
  const others = linesOf(facts.environment).filter((line) => !/^(Environment=|export )/.test(line));
  if (pairs.length === 0 && others.every((line) => line === '[Service]')) return sh`rm -f ${path}`;
  const isInService = others.findLast((line) => line.startsWith('[')) === '[Service]';
  const content =
    facts.init === 'openrc'
      ? pairs.map((pair) => sh`export ${pair}`.text)
      : [
          ...(isInService ? [] : ['[Service]']),
          ...pairs.map((pair) => `Environment="${pair.replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`),
        ];
  return write(path, `${[...others, ...content].join('\n')}\n`);
}

/** Reads a systemd unit or drop-in, or an OpenRC script or conf.d file. */
export function environmentIn(file: string): Record<string, string> {
  const words = [...file.matchAll(/^(Environment=|export )(.*)$/gm)].flatMap(([, form, rest = '']) => {
    try {
      return split(form === 'export ' ? rest : rest.replaceAll('%%', '%'));
    } catch {
      return [];
    }
  });
  const entries = words.map((word) => word.split(/=(.*)/s, 2));
  return Object.fromEntries(entries.map(([name = '', value = '']) => [name, value]));
}
