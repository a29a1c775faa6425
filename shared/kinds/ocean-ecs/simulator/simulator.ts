/** A simulation of Spot's Ocean ECS API, as its OpenAPI description, SDK and Terraform provider describe it. */
import type { Clock } from '../../../sdk/core.ts';
import { allowIf, Faults, Rejection, startHttpVendor, wrapRoutes } from '../../../sdk/simulator/index.ts';
import type { Handler, Simulator, SimulatorOptions, VendorRequest } from '../../../sdk/simulator/index.ts';
import type { ClusterTruth, OutsideAction } from '../../../sdk/simulator/contract.ts';
import { Account, merged, type Quirks } from './account.ts';
import { envelope, errorReply } from './envelope.ts';
import { activeInstances, beginRoll, resize, runningRoll, type Fleet } from './fleet.ts';
import { routesOf } from './routes.ts';
import { rollRequestSchema, settingsSchema } from './shapes.ts';

const TOKEN = 'sandbox-spot-token-5d1e8c7a90b3f246-opens-nothing-real';
const ACCOUNT = 'act-5a4db0c5';
const WINDOW_SECONDS = 60;
/** An upgrade at the console is over at once, but no roll ends in the instant that it began. */
const CONSOLE_ROLL_MS = 10_000;
const DEFAULT_ROLL = rollRequestSchema.parse({ roll: {} }).roll;

export interface OceanSimulator extends Simulator {
  readonly connection: { kind: 'ocean-ecs'; endpoint: string; token: string; account: string };
  readonly quirks: Quirks;
  clusters(): (Fleet & { name: string })[];
  /** Applies a partial update behind the caller's back, as the autoscaler or the console would. */
  alterCluster(id: string, patch: object): void;
  /** Starts a roll, as a scheduled task would. */
  startRoll(id: string): void;
}

export async function startOceanEcs(options: SimulatorOptions): Promise<OceanSimulator> {
  const { clock } = options;
  const faults = new Faults();
  const account = new Account({ ...options, faults });
  const routes = wrapRoutes(routesOf(account, faults), (handle) => rateLimited(handle, account));
  const vendor = await startHttpVendor({ faults, routes, admit, errorReply });

  function change<Result>(id: string, edit: (fleet: Fleet) => Result): Result {
    const fleet = account.existing(id);
    const result = edit(fleet);
    account.put({ id, fleet });
    return result;
  }

  return {
    ...vendor,
    connection: { kind: 'ocean-ecs', endpoint: vendor.endpoint, token: TOKEN, account: ACCOUNT },
    quirks: account.quirks,
    clusters: () => account.allActual().map((fleet) => ({ ...fleet, name: fleet.settings.name })),
    removeCluster: (id) => account.remove(id),
    actOutside: (id, action) => change(id, (fleet) => actOutside(fleet, action, clock)),
    truthOf: (id) => truthOf(account.existing(id), account),
    alterCluster: (id, patch) =>
      change(id, (fleet) => {
        fleet.settings = settingsSchema.parse(merged(fleet.settings, patch));
        resize(fleet, clock);
      }),
    startRoll: (id) => change(id, (fleet) => void beginRoll(fleet, DEFAULT_ROLL, 'success', clock)),
  };
}

/** Spot would take a missing account for the organisation's default one, which this token may not use. */
function admit({ headers, query }: VendorRequest): void {
  if (headers.authorization !== `Bearer ${TOKEN}`) throw new Rejection(errorReply(401, 'Unauthorized'));
  if (query.get('accountId') !== ACCOUNT)
    throw new Rejection(errorReply(403, 'The account is not permitted.'));
}

/** A sliding window for one route. A call that is turned away counts too, and so prolongs the block. */
function rateLimited(handle: Handler, { quirks, clock }: Account): Handler {
  let calls: number[] = [];
  return (request, ...placeholders) => {
    const limit = quirks.callsPerMinute;
    if (limit === undefined) return handle(request, ...placeholders);

    calls = [...calls.filter((at) => clock.secondsSince(at) < WINDOW_SECONDS), clock.now()];
    const nextToExpire = calls[Math.max(0, calls.length - limit)] ?? clock.now();
    const headers = {
      'x-ratelimit-limit': String(limit),
      'x-ratelimit-remaining': String(Math.max(0, limit - calls.length)),
      'x-ratelimit-reset': String(Math.ceil(WINDOW_SECONDS - clock.secondsSince(nextToExpire))),
    };
    if (calls.length > limit)
      throw new Rejection({ ...envelope(429, { data: 'Rate limit exceeded' }), headers });
    return { ...handle(request, ...placeholders), headers };
  };
}

function truthOf(fleet: Fleet, { quirks, clock }: Account): ClusterTruth {
  const { instances, settings } = fleet;
  // A new image counts once no instance is left on the old one.
  const [oldest] = activeInstances(fleet).toSorted((left, right) => left.joinsAt - right.joinsAt);
  const version = (oldest ?? settings.compute.launchSpecification).imageId;
  if (instances.length > 0 && (fleet.isCutOff || quirks.instancesCannotJoin)) {
    return { version, condition: 'broken' };
  }
  const isScaling = instances.some(({ joinsAt, leavesAt }) => clock.now() < (leavesAt ?? joinsAt));
  return { version, condition: isScaling || runningRoll(fleet) ? 'busy' : 'healthy' };
}

/** Edits `fleet` as someone at Spot's console might, and returns a sentence that says how. */
function actOutside(fleet: Fleet, action: OutsideAction, clock: Clock): string {
  const { name, capacity, compute } = fleet.settings;
  switch (action) {
    case 'change':
      allowIf(capacity.maximum > 0, `${name} is stopped.`);
      capacity.maximum += 1;
      return `Raised the maximum size of ${name} to ${capacity.maximum}.`;
    case 'upgrade': {
      allowIf(!runningRoll(fleet), `A roll of ${name} is in progress.`);
      const imageId = nextImage(compute.launchSpecification.imageId);
      for (const holder of [compute.launchSpecification, ...fleet.instances]) holder.imageId = imageId;
      // Spot replaces instances only in a roll, and lists it.
      const roll = beginRoll(fleet, DEFAULT_ROLL, 'success', clock);
      for (const { id } of activeInstances(fleet)) roll.outcomes[id] = 'REPLACED';
      // It rolls out the cluster's last change too, so it cannot have begun before that.
      const createdAt = Math.max(clock.now() - CONSOLE_ROLL_MS, fleet.updatedAt);
      Object.assign(roll, { status: 'COMPLETED', batchesDone: roll.batches.length, createdAt });
      return `Moved ${name} and its instances to the image ${imageId}.`;
    }
    case 'break':
      allowIf(!fleet.isCutOff, `${name} is broken already.`);
      allowIf(activeInstances(fleet).length > 0, `${name} has no instances.`);
      fleet.isCutOff = true;
      return `Cut the instances of ${name} off from ECS.`;
    case 'repair':
      allowIf(fleet.isCutOff === true, `${name} is not broken.`);
      fleet.isCutOff = undefined;
      return `Let the instances of ${name} join ECS again.`;
  }
}

/** Every digit after the first moves on by one, as in the examples: ami-0a11a is followed by ami-0b22b. */
function nextImage(imageId: string): string {
  return imageId.replace(/(?<=-.+)[\da-f]/g, (digit) => ((Number.parseInt(digit, 16) + 1) % 16).toString(16));
}
