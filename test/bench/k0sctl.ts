/**
 * Slipway against k0sctl, on the same controller and two workers with a real k0s: the wall time of each command,
 * from its start to its exit. The two take turns, and go first in turn. See docs/test-hosts.md for what it needs.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { K0sLab } from '../hosts/support/k0s-lab.ts';
import { HAS_K0SCTL, Workstation } from '../hosts/support/workstation.ts';
import { millisecondsOf, percentile, type Figure } from './figures.ts';

const ROUNDS = Number(process.env.SLIPWAY_BENCH_ROUNDS ?? 3);
/** A cluster goes on working for a while after a command returns, which would be charged to the next. */
const REST_MS = 8000;
/** An apply with no change is short enough for one hiccup to decide it. */
const SHORT_RUNS = 3;
/** The first of those runs is the slowest for both tools, which the median hides. */
const FIRST = 'no change, first run';
const TARGETS = { create: 1, 'no change': 0.6, 'patch upgrade': 1.25, reset: 1 };

type Commands = Record<keyof typeof TARGETS, () => Promise<unknown>>;

function commandsOf(site: K0sLab, user: Workstation): Record<string, Commands> {
  const roles = Object.values(site.hosts).map((host, index) => ({
    host,
    role: index ? 'worker' : 'controller',
  }));
  const [from, to] = [site.builds.current.version, site.builds.newer!.version];
  const manifest = (version: string) =>
    user.write(
      'lab.yaml',
      site.manifest({ version, hosts: roles.map(({ host, role }) => site.entry(host, role)) }),
    );
  const cluster = (version: string) => {
    const hosts = roles.map(({ host, role }) => ({ role, ssh: { address: host.address } }));
    return user.write('k0sctl.yaml', user.inLab({ spec: { hosts, k0s: { version } } }));
  };
  return {
    Slipway: {
      create: () => user.slipway('apply', '--yes', '-f', manifest(from)),
      'no change': () => user.slipway('apply', '--yes', '-f', manifest(from)),
      'patch upgrade': () => user.slipway('apply', '--yes', '-f', manifest(to)),
      reset: () => user.slipway('delete', site.name, '--yes'),
    },
    k0sctl: {
      create: () => user.k0sctl('apply', '-c', cluster(from)),
      'no change': () => user.k0sctl('apply', '-c', cluster(from)),
      'patch upgrade': () => user.k0sctl('apply', '-c', cluster(to)),
      reset: () => user.k0sctl('reset', '--force', '-c', cluster(to)),
    },
  };
}

async function measure(tools: Record<string, Commands>) {
  const samples: Record<string, number[]> = {};
  for (let round = 0; round < ROUNDS; round += 1) {
    const order = round % 2 === 0 ? Object.entries(tools) : Object.entries(tools).toReversed();
    for (const [tool, commands] of order) {
      for (const [name, command] of Object.entries(commands)) {
        await sleep(REST_MS);
        for (let run = 0; run < (name === 'no change' ? SHORT_RUNS : 1); run += 1) {
          const seconds = (await millisecondsOf(command)) / 1000;
          console.log(`Round ${round + 1}, ${tool}, ${name}: ${seconds.toFixed(2)} s`);
          (samples[`${tool}, ${name}`] ??= []).push(seconds);
        }
      }
    }
  }
  return samples;
}

export async function k0sctl(): Promise<Figure[]> {
  if (!HAS_K0SCTL)
    throw new Error('This needs K0SCTL, K0S_BINARY and K0S_NEWER_BINARY. See docs/test-hosts.md.');
  const site = new K0sLab();
  await site.open({ c1: {}, w1: {}, w2: {} });
  const user = new Workstation(site);
  await user.open();
  const samples = await measure(commandsOf(site, user)).finally(async () => {
    await user.close();
    await site.close();
  });
  for (const tool of ['Slipway', 'k0sctl'])
    samples[`${tool}, ${FIRST}`] = samples[`${tool}, no change`].filter((_, run) => run % SHORT_RUNS === 0);
  return Object.entries({ ...TARGETS, [FIRST]: undefined }).flatMap(([name, target]) => {
    const [ours, theirs] = ['Slipway', 'k0sctl'].map((tool) => percentile(samples[`${tool}, ${name}`], 0.5));
    return [
      { measure: `k0s, ${name}: Slipway, median`, value: ours, unit: 's' },
      { measure: `k0s, ${name}: k0sctl, median`, value: theirs, unit: 's' },
      { measure: `k0s, ${name}: ratio`, value: ours / theirs, unit: '', target },
    ];
  });
}
