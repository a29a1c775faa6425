/** The simulated vendors of `serve --sandbox`, their connections, and the routes that control them. */
import { join } from 'node:path';
import * as z from 'zod';
import { jsonResponse, type ApiResponse } from '../../functions/api/response.ts';
import { installedTool } from '../../functions/tools.ts';
import type { Clock } from '../../shared/model/clock.ts';
import { shorten, SlipwayError } from '../../shared/model/errors.ts';
import type { Tool } from '../../shared/model/services.ts';
import { parse, suggest } from '../../shared/model/validation.ts';
import { faultSchema } from '../../shared/model/faults.ts';
import type { Kinds } from '../../shared/model/kind.ts';
import { OUTSIDE_ACTIONS, type OutsideAction, type Simulator } from '../../shared/model/simulator.ts';
import { durably } from '../../shared/sdk/simulator/record-files.ts';
import type { GatewayRequest } from './gateway.ts';
import type { LocalStack } from './stack.ts';

export type Simulators = Readonly<Record<string, Simulator>>;

const actionSchema = z.strictObject({
  action: z.enum([...(Object.keys(OUTSIDE_ACTIONS) as OutsideAction[]), 'delete']),
  cluster: z.string().min(1),
});

export async function startSimulators(kinds: Kinds, clock: Clock, folder: string): Promise<Simulators> {
  const started = kinds.flatMap(({ name, simulator }) =>
    simulator ? [simulator({ clock, folder: join(folder, name) }).then((each) => [name, each] as const)] : [],
  );
  return Object.fromEntries(await Promise.all(started));
}

/** Simulators listen on new ports at every start, so `sandbox-<kind>` is written every time. */
export async function connectSimulator(
  stack: LocalStack,
  kind: string,
  simulator: Simulator,
  checkTargets?: readonly string[],
): Promise<void> {
  const { statusCode, body } = await stack.request({
    method: 'PUT',
    target: `/v1/connections/sandbox-${kind}?force=true`,
    headers: {},
    body: Buffer.from(JSON.stringify({ ...simulator.connection, check_targets: checkTargets })),
    caller: 'sandbox',
  });
  if (statusCode !== 200) throw new Error(`The connection sandbox-${kind} was refused: ${body}`);
}

export function toolFor(simulators: Simulators, name: string, connection: string): Tool {
  const standIns = Object.entries(simulators).find(([kind]) => connection === `sandbox-${kind}`)?.[1].tools;
  const standIn = standIns?.[name];
  return standIn ? (call, signal) => durably(() => standIn(call, signal)) : installedTool(name);
}

export function controlSandbox(simulators: Simulators, request: Omit<GatewayRequest, 'caller'>): ApiResponse {
  const { method, target, body } = request;
  const [, kind = '', rest = ''] = /^\/sandbox\/([^/?]*)(.*)$/.exec(target) ?? [];
  const kinds = Object.keys(simulators);
  if (kinds.length === 0)
    throw new SlipwayError('not-found', 'This service has no sandbox. Start it with --sandbox.');
  const simulator = kinds.includes(kind) ? simulators[kind] : undefined;
  if (!simulator) throw new SlipwayError('invalid', `The sandbox has no such kind; ${suggest(kind, kinds)}`);

  const { faults, calls } = simulator;
  switch (`${method} ${rest}`) {
    case 'GET ': {
      const clusters = simulator.clusters().map((each) => ({ ...each, truth: simulator.truthOf(each.id) }));
      return jsonResponse(200, { clusters, faults: faults.armed, calls });
    }
    case 'POST /faults':
      faults.arm(parse(faultSchema, readJson(body), 'The fault'));
      return jsonResponse(200, { faults: faults.armed });
    case 'POST /actions': {
      const { action, cluster } = parse(actionSchema, readJson(body), 'The action');
      const { id, name } = findCluster(kind, simulator, cluster);
      if (action !== 'delete')
        return jsonResponse(200, { id, name, message: simulator.actOutside(id, action) });
      simulator.removeCluster(id);
      return jsonResponse(200, { id, name, message: 'Deleted the cluster.' });
    }
    default:
      throw new SlipwayError('not-found', 'The sandbox has no such route.');
  }
}

function findCluster(kind: string, simulator: Simulator, nameOrId: string): { id: string; name: string } {
  const clusters = simulator.clusters();
  const named = clusters.filter(({ name }) => name === nameOrId);
  const found = clusters.find(({ id }) => id === nameOrId) ?? (named.length === 1 ? named[0] : undefined);
  if (found) return found;

  const typed = shorten(nameOrId, 100);
  if (named.length > 1) {
    const ids = named.map(({ id }) => id).join(', ');
    throw new SlipwayError(
      'invalid',
      `${named.length} clusters are named "${typed}". Give one's id: ${ids}.`,
    );
  }
  const held = shorten(clusters.map(({ name }) => name).join(', '), 500);
  const advice =
    clusters.length === 0
      ? 'It holds none.'
      : `It holds ${held}. These are the vendor's names, which may differ from Slipway's. ` +
        `\`slipway sandbox show ${kind}\` lists their ids.`;
  throw new SlipwayError('not-found', `The ${kind} simulation has no cluster "${typed}". ${advice}`);
}

function readJson(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new SlipwayError('invalid', 'The body must be JSON.');
  }
}
