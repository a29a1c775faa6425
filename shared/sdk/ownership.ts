/**
 * Which cluster is ours: the one with the stored id, never one that merely has the name. If the response to a create
 * is lost, the marker that the create put on the cluster recovers the id.
 */
import type { ActionContext, Context, DriverTypes, StartContext, Wanted } from '../model/driver.ts';
import { clusterNotFound, NameTakenError, TransientError } from '../model/errors.ts';

export interface OwnershipState {
  id?: string | undefined;
  /** A create may have reached the vendor, so a cluster may exist whose id never arrived. */
  createAttempted?: boolean | undefined;
}

type OwningTypes = DriverTypes & { state: OwnershipState };

/** What a search needs to know of each cluster in the account. */
export interface ClusterEntry {
  readonly id: string;
  readonly name: string | undefined;
  readonly marker: string | undefined;
}

export interface OwnershipOptions<T extends OwningTypes, Cluster> {
  /** For messages. */
  readonly vendor: string;
  /** The name that the cluster should have at the vendor. */
  nameOf(wanted: Wanted<T>): string;
  /** Returns undefined only on the vendor's own not-found. */
  read(context: Context<T>, id: string): Promise<Cluster | undefined>;
  /**
   * The account's clusters. It may lag, so an entry counts only once `read` confirms it. Leave out `goneId`, which
   * is known to be deleted, if `read` lags too.
   */
  list(context: Context<T>, goneId?: string): Promise<ClusterEntry[]>;
  /** The vendor refuses duplicate names, so it is safe to ignore a listed cluster that cannot be read. */
  readonly hasUniqueNames?: boolean;
}

/** Whether a create may forget the stored id: there is none, or the engine has confirmed that its cluster is gone. */
export function mayCreate({ state, goneId }: { state: OwnershipState; goneId: string | undefined }): boolean {
  return state.id === undefined || state.id === goneId;
}

/** When a list and a read disagree, either may be wrong. */
export function listedButNotFound(vendor: string, id: string): TransientError {
  return new TransientError(`${vendor} lists the cluster ${id}, but says that it does not exist.`);
}

/** For a vendor whose clusters are read by id, and can carry a marker such as a tag. */
export class Ownership<T extends OwningTypes, Cluster extends { readonly id: string }> {
  readonly #options: OwnershipOptions<T, Cluster>;

  constructor(options: OwnershipOptions<T, Cluster>) {
    this.#options = options;
  }

  async stored(context: Context<T>): Promise<Cluster | undefined> {
    const { id } = context.state;
    return id === undefined ? undefined : this.#options.read(context, id);
  }

  /** Like `stored`, for a step that cannot do without the cluster. */
  async require(context: Context<T>): Promise<Cluster> {
    const cluster = await this.stored(context);
    if (!cluster) throw clusterNotFound(this.#options.vendor);
    return cluster;
  }

  /** What `Driver.observe` needs: the cluster with the stored id or, if no id is stored, with our marker. */
  find(context: Context<T>): Promise<Cluster | undefined> {
    return context.state.id === undefined ? this.#search(context) : this.stored(context);
  }

  /**
   * Call it before a create, once `stored` has found nothing. Returns true if an earlier attempt has made the
   * cluster, though reads may not show it yet. Throws `NameTakenError` if it comes across someone else's.
   */
  async wasCreated(context: ActionContext<T>): Promise<boolean> {
    if (!mayCreate(context)) return true;
    // Planning has already searched the account, unless it had a stored id.
    const mustSearch = context.state.createAttempted === true || context.state.id !== undefined;
    return mustSearch && (await this.#search(context, context.goneId)) !== undefined;
  }

  /** Sends a create that returns the new id, and stores that id. `initial` is saved before the call, and the result of `accepted` with the id. */
  async create(
    context: StartContext<T>,
    call: () => Promise<string>,
    initial: Partial<T['state']> = {},
    accepted?: () => Partial<T['state']>,
  ): Promise<void> {
    await context.saveState({ ...initial, id: undefined, createAttempted: true });
    const id = await context.send(call);
    await saveId(context, id, accepted?.());
  }

  /** The id of a cluster that has the wanted name. Call it only when ours does not have that name. */
  async findNamesake(context: Context<T>, listed?: readonly ClusterEntry[]): Promise<string | undefined> {
    const options = this.#options;
    const entries = listed ?? (await options.list(context));
    const namesakes = entries.filter(({ name }) => name === options.nameOf(context));
    const namesake = await this.#firstExisting(context, namesakes);
    if (!namesake && namesakes[0] && !options.hasUniqueNames)
      throw listedButNotFound(options.vendor, namesakes[0].id);
    return namesake?.id;
  }

  /** Throws `NameTakenError` if `findNamesake` found a cluster. */
  assertNameFree(wanted: Wanted<T>, namesakeId: string | undefined): void {
    if (namesakeId !== undefined)
      throw new NameTakenError(this.#options.vendor, this.#options.nameOf(wanted), namesakeId);
  }

  /** The list may lag and still hold `goneId`, so a not-found for that id is expected. */
  async #search(context: Context<T>, goneId?: string): Promise<Cluster | undefined> {
    const listed = await this.#options.list(context, goneId);
    const marked = listed.filter(({ marker }) => marker === context.marker);
    const ours = await this.#firstExisting(context, marked);
    if (ours) {
      await saveId(context, ours.id);
      return ours;
    }
    const others = listed.filter(({ id }) => id !== goneId);
    const unconfirmed = others.find(({ marker }) => marker === context.marker);
    if (unconfirmed) throw listedButNotFound(this.#options.vendor, unconfirmed.id);
    this.assertNameFree(context, await this.findNamesake(context, others));
    return undefined;
  }

  async #firstExisting(context: Context<T>, entries: readonly ClusterEntry[]): Promise<Cluster | undefined> {
    for (const { id } of entries) {
      const cluster = await this.#options.read(context, id);
      if (cluster) return cluster;
    }
    return undefined;
  }
}

function saveId(context: Context<OwningTypes>, id: string, more?: object): Promise<void> {
  return context.saveState({ ...more, id, createAttempted: undefined });
}
