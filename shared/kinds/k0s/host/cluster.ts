/** The cluster as one controller sees it, and the commands that change it there. */
import * as z from 'zod';
import { secondsOf, unreadable } from '../../../sdk/core.ts';
import { isController, type Host } from '../spec/host.ts';
import type { Spec } from '../spec/spec.ts';
import type { Fleet } from '../ssh/fleet.ts';
import { storageOn, type Machine, type Survey } from '../survey.ts';
import type { Member } from '../types.ts';
import { dataDirFlag, kubectl, prelude, TOKENS } from './layout.ts';
import { jsonIn, lines, section, sectionsOf, sh, type Script } from './shell.ts';

/** On the nodes that Slipway cordoned: those are uncordoned whatever happens, and no others. */
const CORDON_ANNOTATION = 'slipway.dev/cordoned';
const TOKEN_LIFETIME = '30m';

export interface ClusterView {
  readonly nodes: ReadonlyMap<string, z.output<typeof nodeSchema>>;
  /** The peer addresses of etcd's members. Undefined with another datastore. */
  readonly etcd: readonly string[] | undefined;
}

export interface View extends Survey {
  /** Undefined when no controller responds. */
  readonly cluster: ClusterView | undefined;
}

const conditionSchema = z.object({
  type: z.string(),
  status: z.string(),
  lastHeartbeatTime: z.string().nullish(),
});
const apiNodeSchema = z.object({
  metadata: z.object({ name: z.string(), annotations: z.record(z.string(), z.string()).optional() }),
  spec: z.object({ unschedulable: z.boolean().optional() }).optional(),
  status: z
    .object({
      conditions: z.array(conditionSchema).optional(),
      addresses: z.array(z.object({ address: z.string() })).optional(),
    })
    .optional(),
});
const nodeSchema = apiNodeSchema.transform(({ metadata, spec, status }) => {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  return {
    name: metadata.name,
    isReady: ready?.status === 'True',
    /** When the kubelet last reported, in seconds by its host's clock. */
    heartbeat: ready?.lastHeartbeatTime ? Date.parse(ready.lastHeartbeatTime) / 1000 : Infinity,
    isCordoned: spec?.unschedulable === true,
    isCordonedByUs: metadata.annotations?.[CORDON_ANNOTATION] !== undefined,
    addresses: status?.addresses?.map(({ address }) => address) ?? [],
  };
});
const nodesSchema = z.object({ items: z.array(nodeSchema) });
const membersSchema = z.object({ members: z.record(z.string(), z.url()) });

export async function viewCluster(fleet: Fleet, leader: Machine): Promise<ClusterView> {
  const { host, label } = leader;
  const usesEtcd = storageOn(leader) === 'etcd';
  const script = lines(
    prelude(host),
    sh`${section('nodes')}; ${kubectl(host)} --request-timeout=20s get nodes -o json || :`,
    usesEtcd && sh`${section('etcd')}; timeout 15 "$k0s" etcd member-list ${dataDirFlag(host)} 2>&1 || :`,
  );
  const read = sectionsOf(await fleet.run(host, script));
  const nodes = jsonIn(read('nodes'), nodesSchema)?.items;
  if (!nodes) throw unreadable(`${label}: Kubernetes did not list the nodes.`);
  const members = jsonIn(/^\{.*"members".*$/m.exec(read('etcd'))?.[0] ?? '', membersSchema)?.members;
  if (usesEtcd && !members) throw unreadable(`${label}: etcd did not list its members: ${read('etcd')}`);
  return {
    nodes: new Map(nodes.map((node) => [node.name, node])),
    etcd: members && Object.values(members).map((url) => new URL(url).hostname.replace(/^\[|\]$/g, '')),
  };
}

/** All but the nodes that someone else has cordoned. One of ours may have been uncordoned since the view. */
export function cordonable(machines: readonly Machine[], { nodes }: ClusterView): string[] {
  return machines.flatMap(({ node: name }) => {
    const node = nodes.get(name);
    return node && (!node.isCordoned || node.isCordonedByUs) ? name : [];
  });
}

/** Pods on a node that is stopped or not Ready never end, so it is only cordoned. */
export function drain(
  leader: Host,
  machines: readonly Machine[],
  cluster: ClusterView,
  options: Spec['drain'],
): Script {
  const open = cordonable(machines, cluster);
  const live = machines.flatMap(({ node, facts }) =>
    facts.running && cluster.nodes.get(node)?.isReady ? node : [],
  );
  const seconds = secondsOf(options.timeout);
  const skipAfter = options.skip_wait_for_delete_timeout;
  const flags = [
    `--grace-period=${secondsOf(options.grace_period)}`,
    `--timeout=${seconds}s`,
    options.force && '--force',
    options.ignore_daemon_sets && '--ignore-daemonsets',
    options.delete_empty_dir_data && '--delete-emptydir-data',
    options.pod_selector !== undefined && `--pod-selector=${options.pod_selector}`,
    skipAfter !== undefined && `--skip-wait-for-delete-timeout=${secondsOf(skipAfter)}`,
  ];
  // kubectl can overstay its own timeout while a disruption budget blocks it.
  const bounded = seconds > 0 && sh`timeout ${(seconds + 15) * live.length}`;
  return lines(
    open.length > 0 &&
      sh`${kubectl(leader)} annotate --overwrite node ${open} ${`${CORDON_ANNOTATION}=true`}
        ${kubectl(leader)} cordon ${open}`,
    live.length > 0 && sh`${bounded} env ${kubectl(leader)} drain ${flags} ${live}`,
  );
}

export function uncordon(leader: Host, names: readonly string[]): Script {
  return sh`${kubectl(leader)} uncordon ${names}
    ${kubectl(leader)} annotate node ${names} ${`${CORDON_ANNOTATION}-`}`;
}

export function leaveEtcd(leader: Host, address: string): Script {
  return sh`"$k0s" etcd leave ${dataDirFlag(leader)} --peer-address ${address}`;
}

/** Not every version of k0s has both of a controller's resource types. */
export function deleteRecords(leader: Host, gone: readonly Member[]): Script {
  const nodes = gone.map(({ node }) => node);
  const controller = gone.find(({ host }) => isController(host));
  const types = controller ? ['controlnodes.autopilot.k0sproject.io', 'etcdmembers.etcd.k0sproject.io'] : [];
  return lines(
    sh`${kubectl(leader)} delete node --ignore-not-found ${nodes}`,
    types.map(
      (type) => sh`defined=$(${kubectl(leader)} get crd ${type} --ignore-not-found -o name)
        if [ -n "$defined" ]; then ${kubectl(leader)} delete ${type} --ignore-not-found --wait=false ${controller?.node}; fi`,
    ),
  );
}

/** Prints the step's token, made at the first call. The controller keeps it, so none is left valid after a lost reply. */
export function issueToken(leader: Host, step: string, role: 'controller' | 'worker'): Script {
  return sh`set -e; umask 077
    ${prelude(leader)}
    token=${`${TOKENS}/${step}`}
    if [ ! -s "$token" ]; then
      mkdir -p ${TOKENS}
      timeout 30 "$k0s" token create ${dataDirFlag(leader)} --role ${role} --expiry ${TOKEN_LIFETIME} > "$token"
    fi
    ${section('token')}; cat "$token"`;
}

/** Kubernetes deletes a token that has expired, so one that is not found is as good as invalidated. */
export function invalidateTokens(leader: Host): Script {
  return sh`for token in ${TOKENS}/*; do
      if [ -s "$token" ]; then
        id=$(base64 -d < "$token" | gunzip | sed -n 's/^ *token: *\\([a-z0-9]*\\)\\..*/\\1/p')
        if ! said=$("$k0s" token invalidate ${dataDirFlag(leader)} "$id" 2>&1); then
          case "$said" in *'not found'*) ;; *) echo "$said"; exit 1 ;; esac
        fi
      fi
      rm -f "$token"
    done`;
}
