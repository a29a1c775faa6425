import type { Cluster } from '../../../shared/model/cluster.ts';
import type { Operation } from '../../../shared/model/operation.ts';
import type { Chance } from '../world/chance.ts';
import type { World } from '../world/world.ts';

const ROLES = ['Admin_0123456789abcdef', 'Operator_fedcba9876543210'];

/** An Identity Center user, who signs in under either of two roles and uses nothing but the API. */
export class Person {
  readonly name: string;
  readonly world: World;
  readonly chance: Chance;

  constructor(name: string, world: World) {
    this.name = name;
    this.world = world;
    this.chance = world.chance(name);
  }

  async read(path: string) {
    const { status, body } = await this.world.request(this.#arn(), 'GET', path);
    return status === 200 ? body : undefined;
  }

  cluster(name: string): Promise<Cluster | undefined> {
    return this.read(`clusters/${name}`);
  }

  async openOperation(cluster: Cluster | undefined): Promise<Operation | undefined> {
    return cluster?.operation ? this.read(`operations/${cluster.operation}`) : undefined;
  }

  /** `intent` names the request in the trace and the tally. */
  async ask(intent: string, method: string, path: string, document?: unknown) {
    const { history, trace } = this.world;
    const call = await this.world.request(this.#arn(), method, path, document);
    const { status, body } = call;
    history.requests.push(call);
    trace.note(
      `${this.name} (${intent}): ${method} ${path} → ${status} ${body.id ?? body.detail ?? body.warning ?? ''}`,
    );
    if (status < 300) trace.count(`accepted: ${intent}`);
    return call;
  }

  #arn() {
    return `arn:aws:sts::123456789012:assumed-role/AWSReservedSSO_${this.chance.pick(ROLES)}/${this.name}`;
  }
}
