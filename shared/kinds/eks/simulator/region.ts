/** The simulated region: the clusters of every account, and what tests have arranged for the next calls. */
import * as z from 'zod';
import type { Clock } from '../../../sdk/core.ts';
import {
  Faults,
  folderIn,
  LaggingStore,
  Records,
  type SimulatorOptions,
} from '../../../sdk/simulator/index.ts';
import { DAY, supportOf, type Support } from './catalogue.ts';
import type { Settings } from './settings.ts';
import type { ClusterState, Failure, Step } from './state.ts';
import { deriveHealth, settle } from './steps.ts';

export interface Refusal {
  readonly type: string;
  readonly status: number;
  readonly message: string;
}

/** A call to EKS or STS that reached the API, which one that met an outage did not. */
export interface Action {
  readonly action: string;
  /** Empty if the credentials were refused. */
  account: string;
  readonly cluster?: string;
  /** The node group or add-on. */
  readonly part?: string;
  /** As the SDK's command takes it. */
  readonly input: Record<string, unknown>;
  readonly mutating: boolean;
  rejected: boolean;
  /** Its token had been used before, so it had no effect. */
  replayed?: boolean;
}

const ACTIONS_KEPT = 5000;
const ROLLBACK_WINDOW = 7 * DAY;
// Only this simulator writes these files, so they are checked for damage and not member by member.
const stateSchema = z.custom<ClusterState>(
  (value) => z.object({ cluster: z.object({}), pending: z.array(z.object({})) }).safeParse(value).success,
);

export class Region {
  readonly clock: Clock;
  readonly settings: Settings;
  readonly faults = new Faults();
  readonly store: LaggingStore<{ id: string; state: ClusterState }, ClusterState>;
  readonly actions: Action[] = [];
  readonly failures: { action: string; failure: Failure }[] = [];
  readonly refusals: { action: string; refusal: Refusal; times: number }[] = [];
  endpoint = '';
  readonly #records: Records<{ id: string; value: number }>;
  readonly #startedAt: number;

  constructor({ clock, folder }: SimulatorOptions, settings: Settings) {
    this.clock = clock;
    this.settings = settings;
    this.store = new LaggingStore(
      { clock, faults: this.faults, folder: folderIn(folder, 'clusters') },
      {
        schema: z.object({ id: z.string(), state: stateSchema }),
        viewSchema: stateSchema,
        viewOf: ({ state }) => settle(state, clock.now()),
        keysOf: ({ state }) => [state.account],
      },
    );
    for (const { id } of this.store.all()) if (!this.store.actual(id)) this.store.remove(id);
    this.#records = new Records(z.object({ id: z.string(), value: z.number() }), folderIn(folder, 'region'));
    this.#startedAt = this.#records.get('started-at')?.value ?? clock.now();
    this.#records.save({ id: 'started-at', value: this.#startedAt });
  }

  /** The time as the API writes it. */
  get epochSeconds(): number {
    return this.clock.now() / 1000;
  }

  get orphanedLoadBalancers(): number {
    return this.#records.get('orphans')?.value ?? 0;
  }

  /** A load balancer that is still being deleted counts too, since its controller goes with the cluster. */
  orphanLoadBalancers({ loadBalancers }: ClusterState): void {
    if (loadBalancers.length === 0) return;
    this.#records.save({ id: 'orphans', value: this.orphanedLoadBalancers + loadBalancers.length });
  }

  /** Only `createdAt` tells a cluster from an earlier one of its name, so it differs even if the clock stood still. */
  creationTime(arn: string): number {
    const value = Math.max(this.clock.now(), (this.#records.get(arn)?.value ?? -Infinity) + 1000);
    this.#records.save({ id: arn, value });
    return value / 1000;
  }

  kubernetesEndpoint(account: string, name: string): string {
    return `${this.endpoint}/kubernetes/${account}/${name}`;
  }

  supportOf(version: string): Support {
    return supportOf(version, this.#startedAt, this.clock.now());
  }

  /** The minor that the control plane can go back to, while the window is open. */
  rollbackTarget({ lastUpgrade }: ClusterState): string | undefined {
    return lastUpgrade && this.clock.now() - lastUpgrade.finishedAt <= ROLLBACK_WINDOW
      ? lastUpgrade.from
      : undefined;
  }

  schedule(state: ClusterState, seconds: number, ...steps: Step[]): void {
    const at = this.clock.after(seconds);
    state.pending = [...state.pending, ...steps.map((step) => ({ ...step, at }))].sort((a, b) => a.at - b.at);
  }

  /** Changes a cluster from outside the API, which shows at once. */
  edit(id: string, change: (state: ClusterState) => void): void {
    const state = structuredClone(this.store.existing(id));
    change(state);
    deriveHealth(state);
    this.store.put({ id, state });
  }

  log(action: Action): void {
    this.actions.push(action);
    if (this.actions.length > ACTIONS_KEPT) this.actions.shift();
  }

  /** Call it once a request is certain to be accepted. */
  takeFailure(action: string): Failure | undefined {
    const index = this.failures.findIndex((one) => one.action === action);
    return index < 0 ? undefined : this.failures.splice(index, 1)[0]?.failure;
  }

  takeRefusal(action: string): Refusal | undefined {
    const armed = this.refusals.find((one) => one.action === action && one.times > 0);
    if (armed) armed.times -= 1;
    return armed?.refusal;
  }
}
