import { stringify } from 'yaml';
import * as z from 'zod';
import { SlipwayError, unreadable, type Context } from '../../sdk/core.ts';
import { configOf } from './config.ts';
import { dataDirFlag, prelude } from './host/layout.ts';
import { lines, section, sectionsOf, sh, within } from './host/shell.ts';
import { requireLeader, shortList } from './messages.ts';
import { apiUrl } from './outputs.ts';
import { isController, labelOf, targetOf, type Hop } from './spec/host.ts';
import { knownKeys, routeTo } from './ssh/access.ts';
import { withFleet } from './ssh/fleet.ts';
import { allHosts, isNamed, survey } from './survey.ts';
import type { HostKey, TrustRequest } from './trust-host.ts';
import type { K0s } from './types.ts';

const kubeconfigSchema = z.object({
  clusters: z.tuple([z.object({ cluster: z.looseObject({}) })]),
  users: z.tuple([z.object({ user: z.looseObject({}) })]),
});

export function kubeconfig(context: Context<K0s>): Promise<string> {
  return withFleet(context, async (fleet) => {
    const found = await survey(fleet, context.spec.hosts.filter(isController).map(targetOf));
    const { host, label } = requireLeader(found);
    const script = lines(
      prelude(host),
      section('admin'),
      sh`${within(30)} "$k0s" kubeconfig admin ${dataDirFlag(host)}`,
    );
    const printed = sectionsOf(await fleet.run(host, script))('admin');
    const admin = kubeconfigSchema.safeParse(configOf(printed)).data;
    if (!admin) throw unreadable(`${label}: k0s printed no kubeconfig.`);
    const key = admin.users[0].user['client-key-data'];
    if (typeof key === 'string') context.redact(key);
    const name = context.spec.name ?? context.name;
    const user = `${name}-admin`;
    return stringify({
      apiVersion: 'v1',
      kind: 'Config',
      clusters: [{ name, cluster: { ...admin.clusters[0].cluster, server: apiUrl(found.machines) } }],
      users: [{ name: user, user: admin.users[0].user }],
      contexts: [{ name, context: { cluster: name, user } }],
      'current-context': name,
    });
  });
}

export async function trustHost(context: Context<K0s>, request: TrustRequest): Promise<HostKey> {
  const { host: name, fingerprint } = request;
  const { connection, state, previous } = context;
  const routes = new Map<string, Hop[]>();
  for (const { host } of [...allHosts(context), ...(previous?.hosts ?? []).map(targetOf)]) {
    const route = routeTo(host, connection);
    for (const [index, hop] of route.entries()) routes.set(labelOf(hop), route.slice(0, index + 1));
  }
  const [label, route] = [...routes].find(([candidate]) => isNamed(context, candidate, name)) ?? [];
  if (label === undefined || !route)
    throw new SlipwayError(
      'not-found',
      `The cluster has no host "${name}". It has ${shortList([...routes.keys()])}.`,
    );
  if (knownKeys(connection.known_hosts, route.at(-1) as Hop).listed.length > 0)
    throw new SlipwayError(
      'refused',
      `The key of ${label} is in the connection's known_hosts. Change it there.`,
    );

  const pinned = state.hostKeys[label];
  const presented = await withFleet(context, (fleet) => fleet.presentedKey(route, pinned ? [pinned] : []));
  if (presented.fingerprint === fingerprint)
    await context.saveState({ hostKeys: { ...state.hostKeys, [label]: presented } });
  return {
    host: label,
    ...presented,
    pinned: pinned?.fingerprint,
    trusted: [fingerprint, pinned?.fingerprint].includes(presented.fingerprint),
  };
}
