import { sameJson, type Power, type Step, type StepPhase } from '../../../sdk/core.ts';
import { stepBuilder, type StepOf } from '../../../sdk/steps.ts';
import type { actions } from '../actions/actions.ts';
import type { Cluster } from '../api/responses.ts';
import { CLOSED_PORTS, specOf, workersOf } from '../api/wire.ts';
import { conditionOf, isAtRest, isScaling } from '../condition.ts';
import { RESIZABLE_NODES, type Resize } from '../nodes.ts';
import type { Ports, Spec } from '../spec/spec.ts';
import type { Autoscale, WorkerGroup } from '../spec/workers.ts';
import { describeWorkers, mergeGroups, workersBeyond } from '../workers.ts';

const step = stepBuilder<typeof actions>();

/** What a cluster will be like once the steps so far have run. */
interface Expected {
  /** Unknown while the service is busy with something that could end either way. */
  power: Power | 'unknown';
  /** Unknown while the service, or autoscale, may still add or remove some. */
  workers: WorkerGroup[] | 'unknown';
  autoscale: Autoscale | undefined;
  ports: Ports;
}

/**
 * Lays out steps in an order that their preconditions allow, by following what each does to the cluster. A
 * step whose goal will already hold is left out. Where that is unknown it is kept, and may find nothing to do.
 */
export class StepSequence {
  readonly steps: Step[] = [];
  readonly #expected: Expected;
  #phase: StepPhase = 'configure';

  private constructor(expected: Expected) {
    this.#expected = expected;
  }

  static from(cluster: Cluster): StepSequence {
    const condition = conditionOf(cluster);
    const { autoscale, open_ports: ports } = specOf(cluster);
    return new StepSequence({
      power: isAtRest(condition) ? condition : isScaling(cluster) ? 'running' : 'unknown',
      workers: isAtRest(condition) && !autoscale ? workersOf(cluster) : 'unknown',
      autoscale,
      ports,
    });
  }

  /** A create carries everything but the ports. */
  static creating(spec: Spec, version: string): StepSequence {
    const { workers, autoscale } = spec;
    return new StepSequence({ power: 'running', workers, autoscale, ports: CLOSED_PORTS })
      .enter('provision')
      .#add(step('create', 'cluster', `Create the cluster on ${version}`, { version }));
  }

  enter(phase: StepPhase): this {
    this.#phase = phase;
    return this;
  }

  start(): this {
    if (this.#expected.power === 'running') return this;
    this.#expected.power = 'running';
    return this.#add(step('start', 'cluster', 'Start the cluster'));
  }

  stop(): this {
    if (this.#expected.power === 'stopped') return this;
    this.#expected.power = 'stopped';
    this.#loseWorkers();
    const title = 'Stop the cluster, which removes its workers';
    return this.#add({ ...step('stop', 'cluster', title), disruptive: true });
  }

  resize(resizes: readonly Resize[]): this {
    for (const goal of resizes) {
      const title = `Change ${RESIZABLE_NODES[goal.nodeType].title} to ${goal.instanceType}`;
      this.stop().#add(step('resize', goal.nodeType, title, goal));
    }
    return this;
  }

  setPorts(goal: Ports): this {
    if (sameJson(this.#expected.ports, goal)) return this;
    this.#expected.ports = goal;
    const open = Object.entries(goal).flatMap(([service, isOpen]) => (isOpen ? [service] : []));
    const title = open.length > 0 ? `Set the open ports to ${open.join(', ')}` : 'Close all ports';
    return this.#add(step('set-ports', 'ports', title, goal));
  }

  /** Ends stopped, or running with the spec's workers or autoscale. */
  arriveAt(power: Power, { workers, autoscale }: Spec): this {
    if (power === 'stopped') return this.stop();
    this.start();
    return autoscale ? this.#enableAutoscale(autoscale) : this.#disableAutoscale().#setWorkers(workers);
  }

  backUp(): this {
    // Some backups restart the cluster.
    this.start().#expected.workers = 'unknown';
    return this.#add(step('back-up', 'cluster', 'Back up the cluster'));
  }

  upgrade(version: string, registry: string | undefined): this {
    this.#expected.power = 'running';
    this.#loseWorkers();
    const title = `Upgrade to ${version}`;
    return this.#add({ ...step('upgrade', version, title, { version, registry }), disruptive: true });
  }

  rollBack(version: string): this {
    this.#expected.power = 'stopped';
    // Whether the old workers are left depends on how far the upgrade got.
    this.#expected.workers = 'unknown';
    return this.#add({
      ...step('roll-back', version, `Roll back to ${version}`, { version }),
      disruptive: true,
    });
  }

  #enableAutoscale(goal: Autoscale): this {
    if (sameJson(this.#expected.autoscale, goal)) return this;
    if (!this.#expected.autoscale) this.#setWorkers([]);
    this.#expected.autoscale = goal;
    this.#expected.workers = 'unknown';
    const { min_workers: min, max_workers: max, instance_type: type } = goal.non_gpu_workers;
    const title = `Autoscale between ${min} and ${max} × ${type}`;
    return this.#add(step('enable-autoscale', 'autoscale', title, goal));
  }

  #disableAutoscale(): this {
    if (!this.#expected.autoscale) return this;
    this.#expected.autoscale = undefined;
    const title = 'Turn autoscale off';
    return this.#add(step('disable-autoscale', 'autoscale', title));
  }

  /** Removing comes first, so that the account's quota never has to hold both the old and the new. */
  #setWorkers(groups: WorkerGroup[]): this {
    const goal = mergeGroups(groups);
    const { workers } = this.#expected;
    const surplus = workers === 'unknown' ? undefined : workersBeyond(workers, goal);
    const missing = workersBeyond(goal, workers === 'unknown' ? [] : workers);
    if (surplus?.length !== 0) {
      const title = surplus ? `Remove workers: ${describeWorkers(surplus)}` : 'Remove any surplus workers';
      this.#add(step('remove-workers', 'workers', title, goal));
    }
    if (missing.length > 0) {
      const title = `Bring the workers up to ${describeWorkers(goal)}`;
      this.#add(step('add-workers', 'workers', title, goal));
    }
    this.#expected.workers = goal;
    return this;
  }

  #loseWorkers(): void {
    this.#expected.workers = this.#expected.autoscale ? 'unknown' : [];
  }

  #add(next: StepOf<typeof actions>): this {
    this.steps.push({ ...next, phase: this.#phase });
    return this;
  }
}
