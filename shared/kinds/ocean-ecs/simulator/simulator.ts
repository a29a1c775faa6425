/** A simulation of Spot's Ocean ECS API, as its OpenAPI description, SDK and Terraform provider describe it. */
import { Faults, Rejection, startHttpVendor, wrapRoutes } from '../../../sdk/simulator/index.ts';
import type { Simulator, SimulatorOptions, VendorRequest } from '../../../sdk/simulator/index.ts';
import { merged, openAccount } from './account.ts';
import { errorReply } from './envelope.ts';
import { beginRoll, resize, type Fleet } from './fleet.ts';
import { actOutside, truthOf } from './outside.ts';
import type { Quirks } from './quirks.ts';
import { rateLimited } from './rate-limit.ts';
import { routesOf } from './routes.ts';
import { rollRequestSchema, settingsSchema } from './shapes.ts';

const TOKEN = 'sandbox-spot-token-5d1e8c7a90b3f246-opens-nothing-real';
const ACCOUNT = 'act-5a4db0c5';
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
  const quirks: Quirks = {};
  const account = openAccount({ ...options, faults });
  const routes = wrapRoutes(routesOf({ account, faults, quirks, clock }), (handle) =>
    rateLimited(handle, quirks, clock),
  );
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
    quirks,
    clusters: () => account.allActual().map((fleet) => ({ ...fleet, name: fleet.settings.name })),
    removeCluster: (id) => account.remove(id),
    actOutside: (id, action) => change(id, (fleet) => actOutside(fleet, action)),
    truthOf: (id) => truthOf(account.existing(id), quirks, clock),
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
