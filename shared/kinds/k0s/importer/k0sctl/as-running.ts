/** k0sctl compares flags and configs as text, and restarts a host for any difference. These spell them as they run. */
import { quote } from 'shlex';
import * as z from 'zod';
import { withFallback } from '../../../../sdk/core.ts';
import type { Attributes, Cluster } from '../../../../sdk/importer/contract.ts';
import { configOf, type Config } from '../../config.ts';
import { givenFlags, KUBELET_ARGS, kubeletArgsOf, wordsOf } from '../../install-flags.ts';
import { withoutReservedLabels } from '../../node-marks.ts';
import { runsWithSchema, type RunsWith } from '../../outputs.ts';
import { isController, labelOf, type Host } from '../../spec/host.ts';

type Warn = (message: string) => void;

const outputsSchema = z.object({
  hosts: z.array(z.object({ host: z.string(), runs_with: runsWithSchema.optional() })),
});

/** Undefined for a host that was not seen running. */
export function runsWithOf({ outputs }: Cluster, host: Host): RunsWith | undefined {
  const label = labelOf({ ...host.ssh, port: host.ssh.port ?? 22 });
  return outputsSchema.safeParse(outputs).data?.hosts.find((each) => each.host === label)?.runs_with;
}

export function hostAsRunning(host: Host, runs: RunsWith | undefined, warn: Warn): Attributes {
  const given = givenFlags(host);
  const flags = withoutReservedLabels(given);
  if (flags.get('--labels') !== given.get('--labels'))
    warn(
      'labels under kubernetes.io and k8s.io are left out of installFlags, as a kubelet refuses them; the Nodes keep them',
    );
  if (host.config_path !== undefined) flags.set('--config', host.config_path);
  const spelled = {
    '--labels': flags.get('--labels')?.split(',').sort().join(','),
    '--logging': runs?.logging,
    '--feature-gates': runs?.feature_gates,
  };
  for (const [name, value] of Object.entries(spelled)) if (value && flags.has(name)) flags.set(name, value);

  const kubelet = kubeletArgsOf(flags);
  const name = runs ? runs.hostname_override : host.hostname;
  // k0sctl gives a single node neither its name nor its address.
  if (host.role === 'single') {
    const identity = { '--node-ip': runs ? runs.node_ip : host.private_address, '--hostname-override': name };
    for (const [flag, value] of Object.entries(identity))
      if (value && !kubelet.has(flag)) kubelet.set(flag, value);
    if (kubelet.size > 0) flags.set(KUBELET_ARGS, wordsOf(kubelet).join(' '));
  }
  const isWorker = host.role.endsWith('worker');
  const isOwnAddress = !kubelet.has('--node-ip') && !flags.has('--enable-cloud-provider');
  const peer = runs?.peer_address === host.ssh.address ? undefined : runs?.peer_address;
  return {
    ...host,
    config_path: undefined,
    install_flags: flags.size > 0 ? [...flags].map(([flag, value]) => `${flag}=${quote(value)}`) : undefined,
    hostname:
      host.role === 'controller'
        ? host.hostname
        : isWorker && !kubelet.has('--hostname-override')
          ? name
          : undefined,
    private_address:
      runs && isWorker && isOwnAddress ? (runs.node_ip ?? peer) : (host.private_address ?? peer),
  };
}

/** The manifest's config, with what Slipway has added to the controllers' files. */
export function configAsRunning(cluster: Cluster, hosts: readonly Host[], warn: Warn): Config | undefined {
  const config = configOf(cluster.spec.config as string | Config | undefined);
  const files = hosts.filter(isController).flatMap((host) => runsWithOf(cluster, host) ?? []);
  const [first] = files;
  if (!first) return config;
  const isShared = (field: keyof RunsWith): boolean => files.every((file) => file[field] === first[field]);
  if (!config) {
    if (cluster.spec.dynamic_config === true || !isShared('api_address'))
      warn(
        "add spec.k0s.config from a controller's k0s.yaml, without spec.api.address: k0sctl would otherwise give the controllers a wrong one",
      );
    return undefined;
  }
  if (!isShared('api_address') || !isShared('sans'))
    warn(
      'the controllers have different addresses in their configs, so k0sctl will rewrite those and restart them once',
    );
  const own = {
    metadata: first.config_name === undefined ? undefined : { name: first.config_name },
    spec: {
      api: { address: isShared('api_address') ? first.api_address : undefined, sans: first.sans?.split(' ') },
      // k0sctl puts each controller's own in its place.
      storage: first.peer_address === undefined ? undefined : { etcd: { peerAddress: first.peer_address } },
    },
  };
  const header = { apiVersion: 'k0s.k0sproject.io/v1beta1', kind: 'ClusterConfig' };
  return withFallback<Config>(withFallback<Config>(own, config), header);
}
