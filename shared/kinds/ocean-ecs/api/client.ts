import * as z from 'zod';
import { clusterNotFound, unreadable } from '../../../sdk/core.ts';
import { readAnswer } from '../../../sdk/http.ts';
import { clusterSchema, instanceSchema, listedClusterSchema, logEntrySchema, rollSchema } from './answers.ts';
import type { Cluster, Instance, ListedCluster, Roll } from './answers.ts';
import { Refusal } from './refusal.ts';
import { call, type Caller, type Request } from './transport.ts';

export interface RollRequest {
  readonly comment: string;
  readonly batchSizePercentage: number;
  readonly batchMinHealthyPercentage: number | undefined;
}

const NOT_FOUND = 'CANT_GET_OCEAN_CLUSTER';
const identified = z.object({ id: z.string() });

export class OceanApi {
  readonly #context: Caller;

  constructor(context: Caller) {
    this.#context = context;
  }

  clusters(): Promise<ListedCluster[]> {
    return this.#read({ method: 'GET', path: [] }, listedClusterSchema);
  }

  /** Returns undefined if Spot says that it has no such cluster. An answer with no items does not say so. */
  async cluster(id: string): Promise<Cluster | undefined> {
    try {
      return onlyItem(
        clusterSchema,
        await call(this.#context, { method: 'GET', path: [id] }),
        `cluster ${id}`,
      );
    } catch (error) {
      if (Refusal.hasCode(error, NOT_FOUND)) return undefined;
      throw asUnknown(error);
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
    const [updated] = await this.#about({
      method: 'PUT',
      path: [id],
      query,
      body: { cluster: patch },
    });
    return clusterSchema.safeParse(updated).data;
  }

  /** How Spot words "not found" for a delete is not documented, so every `Refusal` is the caller's to judge. */
  async delete(id: string): Promise<void> {
    await call(this.#context, { method: 'DELETE', path: [id] });
  }

  instances(id: string): Promise<Instance[]> {
    return this.#read({ method: 'GET', path: [id, 'containerInstances'] }, instanceSchema);
  }

  rolls(id: string): Promise<Roll[]> {
    return this.#read({ method: 'GET', path: [id, 'roll'] }, rollSchema);
  }

  /** Throws a `Refusal` for a roll that Spot does not know. */
  async roll(id: string, rollId: string): Promise<Roll> {
    return onlyItem(
      rollSchema,
      await this.#about({ method: 'GET', path: [id, 'roll', rollId] }),
      `roll ${rollId}`,
    );
  }

  /** Answers the roll's id, if Spot gives one. */
  async startRoll(id: string, roll: RollRequest): Promise<string | undefined> {
    const [begun] = await this.#about({ method: 'POST', path: [id, 'roll'], body: { roll } });
    return identified.safeParse(begun).data?.id;
  }

  async stopRoll(id: string, rollId: string): Promise<void> {
    await this.#about({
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
    const items = await this.#about(request).catch((error: unknown) => {
      throw asUnknown(error);
    });
    return readAnswer(z.array(item), items, subject);
  }

  /** A call about a cluster that should exist. */
  #about(request: Request): Promise<unknown[]> {
    return call(this.#context, request).catch((error: unknown) => {
      throw Refusal.hasCode(error, NOT_FOUND) ? clusterNotFound('Spot') : error;
    });
  }
}

function onlyItem<Item>(schema: z.ZodType<Item>, items: unknown[], subject: string): Item {
  if (items.length === 0) throw unreadable(`Spot's answer about ${subject} has no items.`);
  return readAnswer(schema, items[0], `Spot's answer about ${subject}`);
}

/** A read that is turned down says nothing about the cluster. */
function asUnknown(error: unknown): unknown {
  return error instanceof Refusal ? unreadable(error.message) : error;
}
