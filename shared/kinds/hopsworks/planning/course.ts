import { sameJson, type Power, type Step, type StepPhase } from '../../../sdk/core.ts';
import type { TaskOf } from '../../../sdk/steps.ts';
import type { actions } from '../actions/actions.ts';
import type { Cluster } from '../api/answers.ts';
import { autoscaleOf, portsOf, workersOf } from '../api/readings.ts';
import { conditionOf, isAtRest, isScaling } from '../condition.ts';
import { RESIZABLE_NODES, type Resize } from '../nodes.ts';
import { portsSchema, type Ports, type Spec } from '../spec/spec.ts';
import type { Autoscale, WorkerGroup } from '../spec/workers.ts';
import { describeWorkers, mergeGroups, workersBeyond } from '../workers.ts';

/** What a cluster will be like once the steps so far have run. */
interface Outlook {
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
export class Course {
  readonly steps: Step[] = [];
  readonly #outlook: Outlook;
  #phase: StepPhase = 'configure';

  private constructor(outlook: Outlook) {
    this.#outlook = outlook;
  }

  static from(cluster: Cluster): Course {
    const condition = conditionOf(cluster);
    const autoscale = autoscaleOf(cluster);
    return new Course({
      power: isAtRest(condition) ? condition : isScaling(cluster) ? 'running' : 'unknown',
      workers: isAtRest(condition) && !autoscale ? workersOf(cluster) : 'unknown',
      autoscale,
      ports: portsOf(cluster),
    });
  }

  /** A create carries everything but the ports. */
  static creating(spec: Spec, version: string): Course {
    const { workers, autoscale } = spec;
    return new Course({ power: 'running', workers, autoscale, ports: portsSchema.parse({}) })
      .enter('provision')
      .#add({
        action: 'create',
        subject: 'cluster',
        title: `Create the cluster on ${version}`,
        goal: { version },
      });
  }

  enter(phase: StepPhase): this {
    this.#phase = phase;
    return this;
  }

  start(): this {
    if (this.#outlook.power === 'running') return this;
    this.#outlook.power = 'running';
    return this.#add({ action: 'start', subject: 'cluster', title: 'Start the cluster', goal: undefined });
  }

  stop(): this {
    if (this.#outlook.power === 'stopped') return this;
    this.#outlook.power = 'stopped';
    this.#loseWorkers();
    const title = 'Stop the cluster, which removes its workers';
    return this.#add({ action: 'stop', subject: 'cluster', title, goal: undefined, disruptive: true });
  }

  resize(resizes: readonly Resize[]): this {
    for (const goal of resizes) {
      const title = `Change ${RESIZABLE_NODES[goal.nodeType].title} to ${goal.instanceType}`;
      this.stop().#add({ action: 'resize', subject: goal.nodeType, title, goal });
    }
    return this;
  }

  setPorts(goal: Ports): this {
    if (sameJson(this.#outlook.ports, goal)) return this;
    this.#outlook.ports = goal;
    const open = Object.entries(goal).flatMap(([service, isOpen]) => (isOpen ? [service] : []));
    const title = open.length > 0 ? `Set the open ports to ${open.join(', ')}` : 'Close all ports';
    return this.#add({ action: 'set-ports', subject: 'ports', title, goal });
  }

  /** Ends stopped, or running with the spec's workers or autoscale. */
  arriveAt(power: Power, { workers, autoscale }: Spec): this {
    if (power === 'stopped') return this.stop();
    this.start();
    return autoscale ? this.#enableAutoscale(autoscale) : this.#disableAutoscale().#setWorkers(workers);
  }

  backUp(): this {
    // Some backups restart the cluster.
    this.start().#outlook.workers = 'unknown';
    return this.#add({
      action: 'back-up',
      subject: 'cluster',
      title: 'Back up the cluster',
      goal: undefined,
    });
  }

  upgrade(version: string, registry: string | undefined): this {
    this.#outlook.power = 'running';
    this.#loseWorkers();
    const title = `Upgrade to ${version}`;
    return this.#add({
      action: 'upgrade',
      subject: version,
      title,
      goal: { version, registry },
      disruptive: true,
    });
  }

  rollBack(version: string): this {
    this.#outlook.power = 'stopped';
    // Whether the old workers are left depends on how far the upgrade got.
    this.#outlook.workers = 'unknown';
    return this.#add({
      action: 'roll-back',
      subject: version,
      title: `Roll back to ${version}`,
      goal: { version },
      disruptive: true,
    });
  }

  #enableAutoscale(goal: Autoscale): this {
    if (sameJson(this.#outlook.autoscale, goal)) return this;
    if (!this.#outlook.autoscale) this.#setWorkers([]);
    this.#outlook.autoscale = goal;
    this.#outlook.workers = 'unknown';
    const { min_workers: min, max_workers: max, instance_type: type } = goal.non_gpu_workers;
    const title = `Autoscale between ${min} and ${max} × ${type}`;
    return this.#add({ action: 'enable-autoscale', subject: 'autoscale', title, goal });
  }

  #disableAutoscale(): this {
    if (!this.#outlook.autoscale) return this;
    this.#outlook.autoscale = undefined;
    const title = 'Turn autoscale off';
    return this.#add({ action: 'disable-autoscale', subject: 'autoscale', title, goal: undefined });
  }

  /** Removing comes first, so that the account's quota never has to hold both the old and the new. */
  #setWorkers(groups: WorkerGroup[]): this {
    const goal = mergeGroups(groups);
    const { workers } = this.#outlook;
    const surplus = workers === 'unknown' ? undefined : workersBeyond(workers, goal);
    const missing = workersBeyond(goal, workers === 'unknown' ? [] : workers);
    if (surplus?.length !== 0) {
      const title = surplus ? `Remove workers: ${describeWorkers(surplus)}` : 'Remove any surplus workers';
      this.#add({ action: 'remove-workers', subject: 'workers', title, goal });
    }
    if (missing.length > 0) {
      const title = `Bring the workers up to ${describeWorkers(goal)}`;
      this.#add({ action: 'add-workers', subject: 'workers', title, goal });
    }
    this.#outlook.workers = goal;
    return this;
  }

  #loseWorkers(): void {
    this.#outlook.workers = this.#outlook.autoscale ? 'unknown' : [];
  }

  #add(task: TaskOf<typeof actions>): this {
    this.steps.push({ ...task, phase: this.#phase });
    return this;
  }
}
