/** What the hosts have to say after a failure. */
import { messageOf, type Context, type Log } from '../../sdk/core.ts';
import { NO_CONTROLLER, problemOf } from './health.ts';
import { viewCluster, type View } from './host/cluster.ts';
import { serviceLog } from './host/init.ts';
import { jobLog } from './host/jobs.ts';
import { sh, type Script } from './host/shell.ts';
import { withFleet, type Fleet } from './ssh/fleet.ts';
import { allHosts, isOccupied, leaderOf, survey, type Machine } from './survey.ts';
import type { K0s } from './types.ts';

const MOST_HOSTS = 5;
const MOST_JOBS = 3;
const MOST_LINES = 200;
const MOST_BYTES = 64 * 1024;

/** A log that is yet to be read. */
interface Source {
  readonly source: string;
  readonly script: Script;
}

export function logs(context: Context<K0s>): Promise<Log[]> {
  return withFleet(context, async (fleet) => {
    const found = await survey(fleet, allHosts(context));
    const leader = leaderOf(found.machines);
    // What the hosts say matters most when the API does not respond.
    const cluster = leader && (await viewCluster(fleet, leader).catch(() => undefined));
    const troubled = found.machines
      .map((machine) => ({ machine, sources: sourcesOn(context, machine, { ...found, cluster }) }))
      .filter(({ sources }) => sources.length > 0)
      .slice(0, MOST_HOSTS);
    const read = await fleet.each(troubled, ({ machine, sources }) =>
      Promise.all(sources.map((source) => readLog(fleet, machine, source))),
    );
    const missed = found.unreachable
      .slice(0, MOST_HOSTS - troubled.length)
      .map(({ label, error }) => ({ source: `k0s on ${label}`, text: `Cannot reach ${error}` }));
    return [...read.flat(), ...missed];
  });
}

/** A job can fail on a host that works: a drain runs on a controller. */
function sourcesOn({ spec }: Context<K0s>, machine: Machine, view: View): Source[] {
  const { label, facts, isOurs } = machine;
  if (!isOurs && isOccupied(machine)) return [];
  const problem = isOccupied(machine) ? problemOf(spec, machine, view) : undefined;
  const jobs = facts.jobs
    .filter(({ state }) => state === 'failed')
    .slice(0, MOST_JOBS)
    .map(({ name }) => ({ source: `job ${name} on ${label}`, script: jobLog(name, MOST_LINES) }));
  if (problem === undefined || problem === NO_CONTROLLER) return jobs;
  return [{ source: `k0s on ${label}`, script: serviceLog(machine, MOST_LINES) }, ...jobs];
}

async function readLog(fleet: Fleet, { host }: Machine, { source, script }: Source): Promise<Log> {
  try {
    const text = await fleet.read(host, sh`{ ${script}; } | tail -c ${MOST_BYTES}`);
    // A line that was cut could begin with part of a secret, which would not be masked.
    const whole = Buffer.byteLength(text) < MOST_BYTES ? text : text.replace(/^[^\n]*\n?/, '');
    return { source, text: whole.trimEnd() };
  } catch (error) {
    return { source, text: `Cannot read the log from ${messageOf(error)}` };
  }
}
