/** What `slipway get` shows of a cluster, and what an export needs of its hosts. Nothing here can be a secret. */
import { isIP } from 'node:net';
import * as z from 'zod';
import { valueAt, type Context, type Observation } from '../../sdk/core.ts';
import { itemsOf, textOf } from '../../sdk/importer/contract.ts';
import { setting, textSetting, virtualAddresses } from './config.ts';
import type { View } from './host/cluster.ts';
import { kubeletArgsOf } from './install-flags.ts';
import { leaderOf, type Machine } from './survey.ts';
import type { K0s } from './types.ts';

/** How a host was told who it is, and what k0s has respelled. k0sctl restarts a host unless these match exactly. */
export const runsWithSchema = z
  .object({
    node_ip: z.string(),
    hostname_override: z.string(),
    logging: z.string(),
    feature_gates: z.string(),
    config_name: z.string(),
    api_address: z.string(),
    peer_address: z.string(),
    sans: z.string(),
  })
  .partial();
export type RunsWith = z.infer<typeof runsWithSchema>;

export function outputsOf({ state }: Context<K0s>, { machines, cluster }: View): Observation<K0s>['outputs'] {
  return {
    id: state.id ?? leaderOf(machines)?.facts.clusterId,
    api_url: apiUrl(machines),
    network: cluster?.awaitsNetwork && cluster.nodes.size > 0 ? 'waiting for a CNI' : undefined,
    hosts: machines.map((machine) => {
      const { label, node, address, host, facts } = machine;
      return {
        host: label,
        node: state.members[label]?.node ?? node,
        role: facts.running?.role ?? host.role,
        private_address: state.members[label]?.address ?? address,
        version: facts.running?.version,
        runs_with: runsWith(machine),
      };
    }),
  };
}

/** The external address, else a load balancer's, else a controller's own. */
export function apiUrl(machines: readonly Machine[]): string | undefined {
  const leader = leaderOf(machines);
  if (!leader) return undefined;
  const { config } = leader.facts;
  const address =
    textSetting(config, 'api.externalAddress') ?? virtualAddresses(config)[0] ?? leader.host.ssh.address;
  const name = isIP(address) === 6 ? `[${address}]` : address;
  const port = Number(setting(config, 'api.port') ?? 6443);
  return /:\d+$/.test(name) ? `https://${name}` : `https://${name}:${port}`;
}

function runsWith({ facts: { running, config } }: Machine): RunsWith | undefined {
  const kubelet = kubeletArgsOf(running?.flags);
  const found = {
    node_ip: kubelet.get('--node-ip'),
    hostname_override: kubelet.get('--hostname-override'),
    logging: running?.flags.get('--logging'),
    feature_gates: running?.flags.get('--feature-gates'),
    config_name: textOf(valueAt(config, ['metadata', 'name'])),
    api_address: textSetting(config, 'api.address'),
    peer_address: textSetting(config, 'storage.etcd.peerAddress'),
    sans: textOf(itemsOf(setting(config, 'api.sans')).join(' ')),
  };
  return running && found;
}
