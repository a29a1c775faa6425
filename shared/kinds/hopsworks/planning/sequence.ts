import { sameJson, type Power, type Step, type StepPhase } from '../../../sdk/core.ts';
import { stepBuilder, type StepOf } from '../../../sdk/steps.ts';
import type { actions } from '../actions/actions.ts';
import type { Cluster } from '../api/responses.ts';
import { conditionOf, isAtRest, isScaling } from '../condition.ts';
import { CLOSED_PORTS, specOf, workersOf } from '../mapping.ts';
import { instanceTypeOf, nodeTypeSchema, RESIZABLE_NODES } from '../spec/nodes.ts';
import type { Ports, Spec } from '../spec/spec.ts';
import type { Autoscale, WorkerGroup } from '../spec/workers.ts';
import { describeWorkers, mergeGroups, workersBeyond } from '../spec/workers.ts';

export const step = stepBuilder<typeof actions>();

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
    return this.#add(step('start', 'cluster', 'Start the cluster'), { power: 'running' });
  }

  stop(): this {
    if (this.#expected.power === 'stopped') return this;
    return this.#disrupt(step('stop', 'cluster', 'Stop the cluster, which removes its workers'), 'stopped');
  }

  /** Resizes the nodes that both specs have, with different types. */
  resize(from: Spec, to: Spec): this {
    for (const nodeType of nodeTypeSchema.options) {
      const current = instanceTypeOf(from, nodeType);
      const instanceType = instanceTypeOf(to, nodeType);
      if (!current || !instanceType || current === instanceType) continue;
      const title = `Change ${RESIZABLE_NODES[nodeType].title} to ${instanceType}`;
      this.stop().#add(step('resize', nodeType, title, { nodeType, instanceType }));
    }
    return this;
  }

  setPorts(goal: Ports): this {
    if (sameJson(this.#expected.ports, goal)) return this;
    const open = Object.entries(goal).flatMap(([service, isOpen]) => (isOpen ? [service] : []));
    const title = open.length > 0 ? `Set the open ports to ${open.join(', ')}` : 'Close all ports';
    return this.#add(step('set-ports', 'ports', title, goal), { ports: goal });
  }

  /** Ends stopped, or running with the spec's workers or autoscale. */
  arriveAt(power: Power, { workers, autoscale }: Spec): this {
    if (power === 'stopped') return this.stop();
    this.start().#setAutoscale(autoscale);
    return autoscale ? this : this.#setWorkers(workers);
  }

  backUp(): this {
    // Some backups restart the cluster.
    return this.start().#add(step('back-up', 'cluster', 'Back up the cluster'), { workers: 'unknown' });
  }

  upgrade(version: string, registry: string | undefined): this {
    return this.#disrupt(step('upgrade', version, `Upgrade to ${version}`, { version, registry }), 'running');
  }

  rollBack(version: string): this {
    const next = step('roll-back', version, `Roll back to ${version}`, { version });
    // Whether the old workers are left depends on how far the upgrade got.
    return this.#add({ ...next, disruptive: true }, { power: 'stopped', workers: 'unknown' });
  }

  #setAutoscale(goal: Autoscale | undefined): this {
    const current = this.#expected.autoscale;
    if (sameJson(current, goal)) return this;
    this.#expected.autoscale = goal;
    if (!goal) return this.#add(step('disable-autoscale', 'autoscale', 'Turn autoscale off'));
    if (!current) this.#setWorkers([]);
    const { min_workers: min, max_workers: max, instance_type: type } = goal.non_gpu_workers;
    const title = `Autoscale between ${min} and ${max} × ${type}`;
    return this.#add(step('enable-autoscale', 'autoscale', title, goal), { workers: 'unknown' });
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

  /** Adds a step that takes the workers away, and leaves the cluster at `power`. */
  #disrupt(next: StepOf<typeof actions>, power: Power): this {
    const workers = this.#expected.autoscale ? 'unknown' : [];
    return this.#add({ ...next, disruptive: true }, { power, workers });
  }

  #add(next: StepOf<typeof actions>, effect?: Partial<Expected>): this {
    this.steps.push({ ...next, phase: this.#phase });
    Object.assign(this.#expected, effect);
    return this;
  }
}
