/** What happens around every EKS operation: credentials, the action log, faults and idempotency tokens. */
import { Rejection, type Reply, type Routes, type VendorRequest } from '../../../sdk/simulator/index.ts';
import { DAY } from './catalogue.ts';
import { awsError, ensure, noCluster } from './errors.ts';
import { clusterArn, sha256 } from './ids.ts';
import type { ApiCall, Operation, Operations } from './operation.ts';
import type { Action, Region } from './region.ts';
import { signerOf } from './signature.ts';
import type { ClusterState, Update } from './state.ts';
import { deriveHealth } from './steps.ts';

const LISTS = ['clusterVersions', 'include', 'tagKeys', 'types', 'publishers', 'owners'];
const FLAGS = ['defaultOnly', 'includeAll', 'preserve'];
const DENIALS = {
  unknown: ['UnrecognizedClientException', 'The security token included in the request is invalid.'],
  expired: ['ExpiredTokenException', 'The security token included in the request is expired.'],
  signature: ['InvalidSignatureException', 'The request signature does not match.'],
} as const;

export function routesOf(region: Region, operations: Operations): Routes {
  return Object.fromEntries(
    Object.entries(operations).map(([action, operation]) => [
      operation.route,
      (request: VendorRequest, ...placeholders: string[]) => {
        const input = inputOf(request, operation.route, placeholders);
        const entry: Action = {
          action,
          account: '',
          cluster: textOf(input.clusterName ?? input.name) ?? textOf(input.resourceArn)?.split('/')[1],
          part: textOf(input.nodegroupName ?? input.addonName),
          input,
          mutating: operation.scope === 'write' || operation.scope === 'create',
          rejected: true,
        };
        region.log(entry);
        const reply = serve(region, operation, request, entry);
        entry.rejected = false;
        return reply;
      },
    ]),
  );
}

function textOf(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

function inputOf({ body, query }: VendorRequest, route: string, values: string[]): Record<string, unknown> {
  const input: Record<string, unknown> = typeof body === 'object' ? { ...body } : {};
  for (const [key, value] of query) {
    if (LISTS.includes(key)) input[key] = query.getAll(key);
    else if (FLAGS.includes(key)) input[key] = value === 'true';
    else input[key] = key === 'maxResults' ? Number(value) : value;
  }
  for (const [index, name] of (route.match(/(?<=:)\w+/g) ?? []).entries()) input[name] = values[index];
  return input;
}

function serve(region: Region, operation: Operation, request: VendorRequest, entry: Action): Reply {
  const { action, input, cluster: name = '' } = entry;
  const caller = signerOf(request, 'eks', region.clock.now());
  if ('problem' in caller) {
    const [type, message] = DENIALS[caller.problem];
    throw new Rejection(awsError(type, 403, message));
  }
  entry.account = caller.account;
  const refusal = region.takeRefusal(action);
  if (refusal) throw new Rejection(awsError(refusal.type, refusal.status, refusal.message));

  const call = { region, action, caller, input };
  if (operation.scope === 'account') return ok(operation.run(call));
  const { store } = region;
  const id = clusterArn(caller.account, name);
  if (operation.scope !== 'create' && store.denies(id)) return noCluster(name);

  const current = operation.scope === 'read' ? store.visible(id) : store.actual(id);
  const repeat = current && replay(current, call);
  if (repeat) {
    entry.replayed = true;
    return ok(repeat);
  }
  if (operation.scope === 'create') {
    ensure(!current, `Cluster already exists with name: ${name}`, 'ResourceInUseException');
    const state = operation.run(call);
    return accept(state, call, { cluster: state.cluster });
  }
  if (!current) throw new Rejection(noCluster(name));
  if (operation.scope === 'read') return ok(operation.run(current, call));

  const state = structuredClone(current);
  const body = operation.run(state, call);
  if (operation.scope === 'write') return accept(state, call, body);
  // A refresh of insights is no mutation, so it neither begins a lag nor ends one.
  store.save({ ...store.get(id), id, state });
  return ok(body);
}

function ok(body: object): Reply {
  return { status: 200, body };
}

function tokenOf({ action, input }: ApiCall): { key: string; parameters: string } | undefined {
  const { clientRequestToken, ...rest } = input;
  if (typeof clientRequestToken !== 'string') return undefined;
  return { key: `${action} ${clientRequestToken}`, parameters: sha256(JSON.stringify(rest)) };
}

/** The reply to a request whose token is remembered. */
function replay(state: ClusterState, call: ApiCall): object | undefined {
  const { clock, settings } = call.region;
  const token = tokenOf(call);
  const first = state.tokens.find(({ key, at }) => key === token?.key && clock.now() - at < DAY);
  if (!first) return undefined;
  ensure(
    first.parameters === token?.parameters || !settings.assumptions.tokenRefusesOtherParameters,
    'The client request token was already used with different parameters.',
  );
  if (!settings.assumptions.repeatedTokenReturnsFirstUpdate) return undefined;
  const update = state.updates.find((one) => one.update.id === first.updateId)?.update;
  return update ? { update } : first.reply;
}

function accept(state: ClusterState, call: ApiCall, body: { update?: Update; cluster?: unknown }): Reply {
  const at = call.region.clock.now();
  const token = tokenOf(call);
  state.tokens = state.tokens.filter((one) => at - one.at < DAY);
  if (token)
    state.tokens.push({
      ...token,
      at,
      ...(body.update ? { updateId: body.update.id } : { reply: structuredClone(body) }),
    });
  deriveHealth(state);
  call.region.store.accept({ id: state.id, state });
  return ok(body);
}
