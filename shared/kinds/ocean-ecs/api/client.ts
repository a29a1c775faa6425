import * as z from 'zod';
import { readAnswer } from '../../support/http.ts';
import { clusterSchema, instanceSchema, listedClusterSchema, logEntrySchema, rollSchema } from './answers.ts';
import type { Cluster, Instance, ListedCluster, Roll } from './answers.ts';
import { Refusal } from './refusal.ts';
import { call, type Caller, type Request } from './transport.ts';

export interface RollRequest {
  readonly comment: string;
  readonly batchSizePercentage: number;
  readonly batchMinHealthyPercentage: number | undefined;
}

const identified = z.object({ id: z.string() });

export class OceanApi {
  readonly #context: Caller;

  constructor(context: Caller) {
    this.#context = context;
  }

  clusters(): Promise<ListedCluster[]> {
    return this.#read({ method: 'GET', path: [] }, listedClusterSchema);
  }

  async cluster(id: string): Promise<Cluster | undefined> {
    try {
      return (await this.#read({ method: 'GET', path: [id] }, clusterSchema))[0];
    } catch (error) {
      if (Refusal.hasCode(error, 'CANT_GET_OCEAN_CLUSTER')) return undefined;
      throw error;
    }
  }

  /** Answers the new cluster's id. */
  async create(cluster: object): Promise<string> {
    const [created] = await call(this.#context, { method: 'POST', path: [], body: { cluster } });
    return readAnswer(identified, created, "Spot's answer to the create").id;
  }

  /** Answers the cluster as Spot now has it, if Spot says. */
  async update(id: string, patch: object, autoApplyTags: boolean = false): Promise<Cluster | undefined> {
    const query = { autoApplyTags: autoApplyTags ? 'true' : undefined };
    const [updated] = await call(this.#context, {
      method: 'PUT',
      path: [id],
      query,
      body: { cluster: patch },
    });
    return clusterSchema.safeParse(updated).data;
  }

  async delete(id: string): Promise<void> {
    await call(this.#context, { method: 'DELETE', path: [id] });
  }

  instances(id: string): Promise<Instance[]> {
    return this.#read({ method: 'GET', path: [id, 'containerInstances'] }, instanceSchema);
  }

  rolls(id: string): Promise<Roll[]> {
    return this.#read({ method: 'GET', path: [id, 'roll'] }, rollSchema);
  }

  async roll(id: string, rollId: string): Promise<Roll | undefined> {
    return (await this.#read({ method: 'GET', path: [id, 'roll', rollId] }, rollSchema))[0];
  }

  /** Answers the roll's id, if Spot gives one. */
  async startRoll(id: string, roll: RollRequest): Promise<string | undefined> {
    const [begun] = await call(this.#context, { method: 'POST', path: [id, 'roll'], body: { roll } });
    return identified.safeParse(begun).data?.id;
  }

  async stopRoll(id: string, rollId: string): Promise<void> {
    await call(this.#context, {
      method: 'PUT',
      path: [id, 'roll', rollId],
      body: { roll: { status: 'STOPPED' } },
    });
  }

  /** The errors in the cluster's log since an instant, newest first. */
  async errorsSince(id: string, instant: number): Promise<string[]> {
    const query = { fromDate: String(instant), toDate: String(this.#context.clock.now()), severity: 'ERROR' };
    const entries = await this.#read({ method: 'GET', path: [id, 'log'], query }, logEntrySchema);
    return entries.map(({ message }) => message);
  }

  async #read<Item>(request: Request, item: z.ZodType<Item>): Promise<Item[]> {
    const subject = `Spot's answer to ${request.method} ${['cluster', ...request.path].join('/')}`;
    return readAnswer(z.array(item), await call(this.#context, request), subject);
  }
}
