/** What runs on a cluster, with its Prometheus. It keeps a log of what it told each check. */
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Probe, Truth } from '../history.ts';
import type { Account } from './account.ts';
import type { Chance } from './chance.ts';
import type { Carrier } from './network.ts';
import type { Scheduler } from './scheduler.ts';
import type { Trace } from './trace.ts';

/** The path or query of each check. The weak ones pass whatever happens. */
export const TARGETS = {
  shop: { strict: '/healthz', weak: '/ping' },
  errors: { strict: 'error_ratio', weak: 'vector(0)' },
};
export const MOST_ERRORS = 0.05;

/** What a version does to the application. A rollback does not cure one that `corrupts`. */
const FATES = { works: 12, breaks: 3, 'raises errors': 1, corrupts: 3 };

export class Application {
  readonly url: string;
  /** So many of the next requests fail, whatever the application's state. */
  blips = 0;
  hasData = true;
  readonly #account: Account;
  readonly #scheduler: Scheduler;
  readonly #chance: Chance;
  readonly #trace: Trace;
  /** By version. The harm begins a little after it is first seen running, and ends when the owners mend it. */
  readonly #harms = new Map<string | undefined, { fate: keyof typeof FATES; from: number; to: number }>();

  constructor(account: Account, scheduler: Scheduler, chance: Chance, trace: Trace) {
    this.#account = account;
    this.#scheduler = scheduler;
    this.#chance = chance;
    this.#trace = trace;
    const server = http.createServer().on('request', (request, response) => this.#serve(request, response));
    this.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  }

  readonly carry: Carrier = (call, deliver) =>
    this.#scheduler.park(`application ${this.#account.name} ${call}`, deliver);

  #serve(request: http.IncomingMessage, response: http.ServerResponse) {
    const { pathname, searchParams } = new URL(request.url!, this.url);
    const query = searchParams.get('query');
    const target = query ?? pathname;
    const truth = this.#account.noteTruth();
    const { verdict, value, status, body } = query ? this.#measure(query, truth) : this.#page(target, truth);

    const { name, probes } = this.#account.history;
    probes.push({ at: this.#scheduler.now, target, verdict, value, version: truth.version });
    this.#trace[verdict === 'pass' ? 'detail' : 'note'](`${name}'s application: ${target} → ${value}`);
    if (status === undefined) return void response.destroy();
    response.writeHead(status, {});
    response.end(body);
  }

  #page(path: string, truth: Truth): Reply {
    const trouble = path === TARGETS.shop.strict && this.#troubleOn(truth);
    if (!trouble || trouble === 'raises errors') return { verdict: 'pass', value: 'HTTP 200', status: 200 };
    this.#trace.count(`application: ${trouble}`);
    const status = this.#chance.pick([429, 500, 502, 503, undefined]);
    return { verdict: 'fail', value: status ? `HTTP ${status}` : 'socket hang up', status };
  }

  #measure(query: string, truth: Truth): Reply {
    const isStrict = query === TARGETS.errors.strict;
    if (isStrict && !this.hasData) {
      this.#trace.count('application: no data');
      return { verdict: 'unknown', value: 'no data', ...vectorOf([]) };
    }
    const trouble = isStrict && this.#troubleOn(truth);
    if (trouble) this.#trace.count(`application: ${trouble}`);
    const value = String((trouble ? this.#chance.between(100, 900) : this.#chance.between(0, 9)) / 1000);
    const series = { metric: {}, value: [this.#scheduler.now / 1000, value] };
    return { verdict: trouble ? 'fail' : 'pass', value, ...vectorOf([series]) };
  }

  #troubleOn({ version, condition, isStopped }: Truth) {
    const { now } = this.#scheduler;
    if (!this.#harms.has(version)) {
      const fate = this.#harms.size === 0 ? 'works' : this.#chance.weighted(FATES);
      const from = now + this.#chance.pick([0, 0, 45, 100]) * 1000;
      this.#harms.set(version, { fate, from, to: from + this.#chance.between(12, 25) * 60_000 });
    }
    if (isStopped || condition === 'broken' || condition === 'absent') return 'down with its cluster';
    for (const [culprit, { fate, from, to }] of this.#harms) {
      const applies = fate === 'corrupts' || (fate !== 'works' && culprit === version);
      if (applies && from <= now && now < to) return fate;
    }
    if (this.blips === 0) return undefined;
    this.blips -= 1;
    return 'blip';
  }
}

/** Without a status, the connection is cut. */
interface Reply extends Pick<Probe, 'verdict' | 'value'> {
  readonly status: number | undefined;
  readonly body?: string;
}

function vectorOf(result: object[]) {
  return { status: 200, body: JSON.stringify({ status: 'success', data: { resultType: 'vector', result } }) };
}
