/** The programs of a Linux host that just-bash lacks, or that have to follow the simulated clock. */
import {
  decodeBytesToUtf8,
  defineCommand,
  latin1FromBytes,
  type Command,
  type CommandContext,
  type ExecResult,
} from 'just-bash';
import { join } from 'shlex';
import { k0s } from './k0s.ts';
import type { Machine } from './machine.ts';
import { release } from './releases.ts';
import { PID, start, stop, unitPath } from './service.ts';
import { error, flag, ok } from './state.ts';

const JOB_SECONDS = 0.5;
const ROUTES = 'default via 192.0.2.254 dev eth0\n172.17.0.0/16 dev docker0 scope link src 172.17.0.1';

type Program = (args: string[], context: CommandContext) => ExecResult | Promise<ExecResult>;

export function programsOf(machine: Machine): Command[] {
  const { state, world } = machine;
  const runAs = async (user: string, words: string[], context: CommandContext): Promise<ExecResult> => {
    const caller = machine.user;
    machine.user = user;
    return handOver(words, context).finally(() => (machine.user = caller));
  };
  const asRoot =
    (program: Program): Program =>
    (args, context) =>
      machine.user === 'root' ? program(args, context) : error('this command must be run as root');
  const elevate: Program = (args, context) => {
    if (machine.user === 'nobody') return error('a password is required');
    return runAs('root', args.slice(args.findIndex((arg) => !arg.startsWith('-'))), context);
  };

  const programs: Record<string, Program> = {
    'simulated-k0s': asRoot((args, { stdin }) => k0s(machine, args, decodeBytesToUtf8(stdin))),
    id: () => ok(machine.user === 'root' ? '0' : '1000'),
    whoami: () => ok(machine.user),
    su: asRoot(([, user = '', , command = ''], context) => runAs(user, ['sh', '-c', command], context)),
    uname: ([option]) => ok({ '-m': state.machine, '-n': state.hostname }[option ?? ''] ?? 'Linux'),
    date: () => ok(String(Math.floor(world.now / 1000 + state.clockOffset))),
    ip: (args) => {
      if (args.includes('route')) return ok(args.includes('-6') ? '' : ROUTES);
      const addresses = [...state.extraAddresses, state.id];
      return ok(
        addresses
          .map(
            (address) =>
              `2: eth0    ${address.includes(':') ? 'inet6' : 'inet'} ${address}/24 scope global eth0`,
          )
          .join('\n'),
      );
    },
    umask: () => ok(),
    // A host runs one command at a time, so nothing could happen during a short wait.
    sleep: ([seconds]) => (Number(seconds) < 1 ? error('no time passes') : ok()),
    timeout: (args, context) => {
      machine.willBeKilled = flag(args, '-s') === 'KILL';
      return handOver(args.slice(args[0] === '-s' ? 3 : 1), context).finally(
        () => (machine.willBeKilled = false),
      );
    },
    truncate: async ([, size, path = '']) => {
      await machine.fs.writeFile(path, (await machine.fs.readFileBuffer(path)).subarray(0, Number(size)));
      return ok();
    },
    // just-bash's has no octal escapes. The driver only ever turns NULs into line ends.
    tr: (_args, { stdin }) => ok(decodeBytesToUtf8(stdin).replaceAll('\0', '\n')),
    sync: () => ok(),
    nohup: handOver,
    setsid: (args) => {
      state.jobs.push({ at: world.clock.after(JOB_SECONDS, world.now), command: join(args) });
      return ok();
    },
    kill: () => (state.jobs.length > 0 ? ok() : error('no such process')),
    chown: ([owner = '', path = '']) => {
      state.owners[path.replace(/\.slipway$/, '')] = owner;
      return ok();
    },
    stat: async (args) => {
      const path = args.at(-1) ?? '';
      if (!(await machine.fs.exists(path))) return error(`cannot stat ${path}`);
      const [user, group] = (state.owners[path] ?? '').split(':');
      const { mode, size, mtime } = await machine.fs.stat(path);
      const fields: Record<string, string | number> = {
        '%a': (mode & 0o7777).toString(8),
        '%U': user || 'root',
        '%G': group || 'root',
        '%s': size,
        '%n': path,
        '%Z': mtime.getTime(),
        '%z': mtime.toISOString(),
      };
      return ok(flag(args, '-c')?.replace(/%\w/g, (field) => String(fields[field] ?? 0)));
    },
    ...(state.init === 'systemd'
      ? {
          sudo: elevate,
          curl: (args) => download(machine, args.at(-1), flag(args, '-o')),
          systemctl: asRoot(([verb, service]) => manage(machine, verb, service)),
          journalctl: () => ok(state.process?.crash ?? '-- No entries --'),
        }
      : {
          doas: elevate,
          wget: (args) => download(machine, args.at(-1), flag(args, '-O')),
          'rc-service': asRoot(([service, verb]) => manage(machine, verb, service)),
        }),
  };
  return Object.entries(programs).map(([name, program]) =>
    defineCommand(name, async (args, context) => machine.failure([name, ...args]) ?? program(args, context)),
  );
}

async function handOver(words: string[], context: CommandContext): Promise<ExecResult> {
  const { exec, cwd, stdin, exportedEnv: env } = context;
  if (!exec) return error('cannot execute');
  return exec(join(words), { cwd, env, stdin: latin1FromBytes(stdin), stdinKind: 'bytes' });
}

async function download(machine: Machine, url: string = '', target: string = ''): Promise<ExecResult> {
  const content = machine.world.web.get(url) ?? release(url);
  machine.world.note(machine.state, `download ${url}`);
  if (content === undefined) return error('The requested URL returned error: 404');
  await machine.fs.writeFile(target, content);
  return ok();
}

async function manage(machine: Machine, verb: string | undefined, service: string = ''): Promise<ExecResult> {
  if (verb === 'show') return ok(`MainPID=${machine.state.process ? PID : 0}`);
  if (verb === 'daemon-reload' || verb === 'reset-failed') return ok();
  const unit = await machine.read(unitPath(machine.state, service));
  if (unit === undefined) return error(`Unit ${service} not found.`);
  if (verb === 'stop' || verb === 'zap') await stop(machine);
  else if (verb === 'start') await start(machine, unit);
  else return error(`Unknown command verb ${verb}.`);
  if (machine.state.init === 'openrc') {
    await machine.fs.writeFile('/var/log/k0s.err', `${machine.state.process?.crash ?? ''}\n`);
    await machine.fs.writeFile(`/run/openrc/options/${service}/child_pid`, `${PID}\n`);
  }
  return ok();
}
