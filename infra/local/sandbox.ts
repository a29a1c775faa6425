/** The simulated vendors of `serve --sandbox`, their connections, and the routes that control them. */
import { join } from 'node:path';
import { jsonResponse, type ApiResponse } from '../../functions/api/response.ts';
import { installedTool } from '../../functions/tools.ts';
import type { Clock } from '../../shared/model/clock.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import type { Tool } from '../../shared/model/facilities.ts';
import { parse, suggest } from '../../shared/model/validation.ts';
import { faultSchema } from '../sandbox/faults.ts';
import { SIMULATORS } from '../sandbox/registry.ts';
import type { Simulator } from '../sandbox/simulator.ts';
import type { GatewayRequest } from './gateway.ts';
import type { LocalStack } from './stack.ts';

export type Simulators = Readonly<Record<string, Simulator>>;

export async function startSimulators(clock: Clock, folder: string): Promise<Simulators> {
  const started = Object.entries(SIMULATORS).map(
    async ([kind, start]) => [kind, await start({ clock, folder: join(folder, kind) })] as const,
  );
  return Object.fromEntries(await Promise.all(started));
}

/** Simulators listen on new ports at every start, so `sandbox-<kind>` is written every time. */
export async function connectSimulator(stack: LocalStack, kind: string, simulator: Simulator): Promise<void> {
  const { statusCode, body } = await stack.request({
    method: 'PUT',
    target: `/v1/connections/sandbox-${kind}?force=true`,
    headers: {},
    body: Buffer.from(JSON.stringify(simulator.connection)),
    caller: 'sandbox',
  });
  if (statusCode !== 200) throw new Error(`The connection sandbox-${kind} was refused: ${body}`);
}

export function toolFor(simulators: Simulators, name: string, connection: string): Tool {
  const standIns = Object.entries(simulators).find(([kind]) => connection === `sandbox-${kind}`)?.[1].tools;
  return standIns?.[name] ?? installedTool(name);
}

export function controlSandbox(
  simulators: Simulators,
  { method, target, body }: Omit<GatewayRequest, 'caller'>,
): ApiResponse {
  const [, kind = '', rest = ''] = /^\/sandbox\/([^/?]*)(.*)$/.exec(target) ?? [];
  const kinds = Object.keys(simulators);
  if (kinds.length === 0)
    throw new SlipwayError('not-found', 'This service has no sandbox. Start it with --sandbox.');
  const simulator = kinds.includes(kind) ? simulators[kind] : undefined;
  if (!simulator) throw new SlipwayError('invalid', `The sandbox has no such kind; ${suggest(kind, kinds)}`);

  const { faults, calls } = simulator;
  if (method === 'GET' && rest === '')
    return jsonResponse(200, { clusters: simulator.clusters(), faults: faults.armed, calls });
  if (method !== 'POST' || rest !== '/faults')
    throw new SlipwayError('not-found', 'The sandbox has no such route.');
  faults.arm(parse(faultSchema, readJson(body), 'The fault'));
  return jsonResponse(200, { faults: faults.armed });
}

function readJson(body: Buffer): unknown {
  try {
    return JSON.parse(body.toString());
  } catch {
    throw new SlipwayError('invalid', 'The body must be JSON.');
  }
}
