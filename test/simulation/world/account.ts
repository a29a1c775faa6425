/** One cluster's account at its vendor. No other cluster lives there, so every call to it is about this one. */
import type { FaultType } from '../../../shared/model/faults.ts';
import type { OutsideAction, Simulator } from '../../../shared/model/simulator.ts';
import type { ClusterHistory, Truth } from '../history.ts';
import { Application } from './application.ts';
import type { Chance } from './chance.ts';
import type { Profile } from './kinds.ts';
import type { Carrier } from './network.ts';
import type { Scheduler } from './scheduler.ts';
import type { Trace } from './trace.ts';

/** With these, a call is still served by the vendor. */
const AFTER_EFFECTS: FaultType[] = [
  'fail-upgrade',
  'fail-rollback',
  'drop-reply',
  'stale-reads',
  'lagging-list',
];

export class Account {
  readonly name: string;
  readonly simulator: Simulator;
  readonly history: ClusterHistory;
  readonly application: Application;
  readonly #scheduler: Scheduler;
  readonly #trace: Trace;
  #struck: FaultType[] = [];

  constructor(
    name: string,
    profile: Profile,
    simulator: Simulator,
    scheduler: Scheduler,
    chance: Chance,
    trace: Trace,
  ) {
    this.name = name;
    this.simulator = simulator;
    this.history = {
      name,
      profile,
      truths: [],
      calls: [],
      probes: [],
      outside: [],
      views: [],
      operations: [],
    };
    this.#scheduler = scheduler;
    this.#trace = trace;
    this.application = new Application(this, scheduler, chance, trace);

    const take = simulator.faults.take.bind(simulator.faults);
    simulator.faults.take = (type) => {
      const fault = take(type);
      if (fault) this.#struck.push(type);
      return fault;
    };
  }

  get connection() {
    return this.history.profile.connection?.(this.simulator) ?? this.simulator.connection;
  }

  readonly carry: Carrier = (call, deliver) =>
    this.#scheduler.park(`vendor ${this.name} ${call}`, async () => {
      const before = this.noteTruth();
      const faults: FaultType[] = (this.#struck = []);
      const reply = await deliver();
      const { mutating: isMutating, rejected: isRejected, body } = this.simulator.calls.at(-1)!;
      const wasServed = faults.every((fault) => AFTER_EFFECTS.includes(fault));
      const retryAfterSeconds = Number(reply?.headers['retry-after'] ?? 0);
      const at = this.#scheduler.now;
      this.history.calls.push({
        at,
        call,
        body,
        isMutating,
        isRejected,
        wasServed,
        faults,
        retryAfterSeconds,
        before,
      });

      for (const fault of faults) this.#trace.count(`vendor: ${fault}`);
      const line = `${this.name}'s vendor: ${call} → ${reply?.statusCode ?? 'cut'} ${faults.join(' ')}`;
      this.#trace[isMutating || faults.length > 0 ? 'note' : 'detail'](line);
      if (isMutating) this.noteTruth();
      return reply;
    });

  /** Throws a `SlipwayError` if the cluster's state rules it out. */
  actOutside(id: string, action: OutsideAction | 'delete') {
    this.noteTruth();
    if (action === 'delete') this.simulator.removeCluster(id);
    else this.simulator.actOutside(id, action);
    this.history.outside.push({ at: this.#scheduler.now, action });
    this.#trace.note(`${this.name} at the vendor's console: ${action}`);
    this.#trace.count(`outside: ${action}`);
    this.noteTruth();
  }

  noteTruth(): Truth {
    const { simulator } = this;
    const { profile, truths } = this.history;
    const clusters = simulator.clusters();
    const truth: Truth = {
      at: this.#scheduler.now,
      count: clusters.length,
      ...(clusters[0] ? simulator.truthOf(clusters[0].id) : { version: undefined, condition: 'absent' }),
      ...((clusters[0] && profile.parts?.(clusters[0])) ?? { kubelets: {}, addons: {} }),
      isStopped: clusters.some((cluster) => profile.isStopped?.(cluster)),
      issued: profile.issued?.(simulator) ?? [],
      belongings: profile.belongings?.(simulator) ?? 0,
    };
    const last = truths.at(-1);
    if (truth.condition !== last?.condition || truth.version !== last.version)
      this.#trace.note(`${this.name} really is ${truth.condition} ${truth.version ?? ''}`);
    const parts = ({ kubelets, addons }: Truth) => JSON.stringify({ ...kubelets, ...addons });
    if (last && parts(truth) !== parts(last)) this.#trace.note(`${this.name} really runs ${parts(truth)}`);
    truths.push(truth);
    return truth;
  }
}
