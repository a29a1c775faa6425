/** The cluster as one controller sees it, and the commands that change it there. */
import * as z from 'zod';
import { secondsOf, unreadable } from '../../../sdk/core.ts';
import { textSetting } from '../config.ts';
import { idOf, type MarkEdits } from '../node-marks.ts';
import { isController, type Host } from '../spec/host.ts';
import { evictTaintOf, type Spec } from '../spec/spec.ts';
import type { Fleet } from '../ssh/fleet.ts';
import { storageOn, type Machine, type Survey } from '../survey.ts';
import type { Member } from '../types.ts';
import { dataDirFlag, kubectl, prelude, TOKENS } from './layout.ts';
import { findApi, getFromApi } from './reading.ts';
import { jsonIn, lines, section, sectionsOf, sh, within, type Script } from './shell.ts';

/** On the nodes that Slipway cordoned: those are uncordoned whatever happens, and no others. It names any taint. */
const CORDON_ANNOTATION = 'slipway.dev/cordoned';
const TOKEN_LIFETIME = '30m';
/** How the message of a kubelet with no CNI begins. */
export const NO_NETWORK = 'container runtime network not ready';

export interface ClusterView {
  readonly nodes: ReadonlyMap<string, z.output<typeof nodeSchema>>;
  /** The peer addresses of etcd's members. Undefined with another datastore. */
  readonly etcd: readonly string[] | undefined;
  /** The CNI is the user's to install, and no node has ever been Ready. Nodes that lack only that count as ready. */
  readonly awaitsNetwork: boolean;
}

export interface View extends Survey {
  /** Undefined when no controller responds. */
  readonly cluster: ClusterView | undefined;
}

const conditionSchema = z.object({
  type: z.string(),
  status: z.string(),
  message: z.string().optional(),
  lastHeartbeatTime: z.string().nullish(),
});
const textMap = z.record(z.string(), z.string());
const taintSchema = z
  .object({ key: z.string(), value: z.string().optional(), effect: z.string() })
  .transform(({ key, value, effect }) => `${key}${value ? `=${value}` : ''}:${effect}`);
const apiNodeSchema = z.object({
  metadata: z.object({ name: z.string(), labels: textMap.optional(), annotations: textMap.optional() }),
  spec: z
    .object({ unschedulable: z.boolean().optional(), taints: z.array(taintSchema).optional() })
    .optional(),
  status: z
    .object({
      conditions: z.array(conditionSchema).optional(),
      addresses: z.array(z.object({ address: z.string() })).optional(),
      nodeInfo: z.object({ machineID: z.string().optional() }).optional(),
    })
    .optional(),
});
const nodeSchema = apiNodeSchema.transform(({ metadata, spec, status }) => {
  const ready = status?.conditions?.find(({ type }) => type === 'Ready');
  const cordon = metadata.annotations?.[CORDON_ANNOTATION];
  const labels = Object.entries(metadata.labels ?? {}).map(([key, value]) => `${key}=${value}`);
  return {
    name: metadata.name,
    /** Also true while it waits for a custom CNI. See `awaitsNetwork`. */
    isReady: ready?.status === 'True',
    /** With any other problem besides, the kubelet's message is a list. */
    lacksOnlyNetwork: ready?.status === 'False' && ready.message?.startsWith(NO_NETWORK) === true,
    /** When the kubelet last reported, in seconds by its host's clock. */
    heartbeat: ready?.lastHeartbeatTime ? Date.parse(ready.lastHeartbeatTime) / 1000 : Infinity,
    isCordoned: spec?.unschedulable === true,
    isCordonedByUs: cordon !== undefined,
    evictTaint: cordon?.includes(':') ? cordon : undefined,
    marks: { labels, taints: spec?.taints ?? [] },
    addresses: status?.addresses?.map(({ address }) => address) ?? [],
    machineId: status?.nodeInfo?.machineID,
  };
});
const nodesSchema = z.object({ items: z.array(nodeSchema) });
const membersSchema = z.object({ members: z.record(z.string(), z.url()) });

/** `etcd` is left undefined unless `listsMembers`, as asking for them takes longer than all the rest. */
export async function viewCluster(
  fleet: Fleet,
  leader: Machine,
  listsMembers: boolean = true,
): Promise<ClusterView> {
  const { host, label } = leader;
  const usesEtcd = listsMembers && storageOn(leader) === 'etcd';
  const script = lines(
    prelude(host),
    findApi(host),
    sh`${section('nodes')}; ${getFromApi(host, '/api/v1/nodes', 20)} || :`,
    usesEtcd && sh`${section('etcd')}; ${within(15)} "$k0s" etcd member-list ${dataDirFlag(host)} 2>&1 || :`,
  );
  const read = sectionsOf(await fleet.run(host, script));
  const nodes = jsonIn(read('nodes'), nodesSchema)?.items;
  if (!nodes) throw unreadable(`${label}: Kubernetes did not list the nodes.`);
  const members = jsonIn(/^\{.*"members".*$/m.exec(read('etcd'))?.[0] ?? '', membersSchema)?.members;
  if (usesEtcd && !members) throw unreadable(`${label}: etcd did not list its members: ${read('etcd')}`);
  const awaitsNetwork =
    hasCustomNetwork(leader) && !fleet.context.state.hasHadNetwork && !nodes.some(({ isReady }) => isReady);
  const judged = nodes.map((node) => (awaitsNetwork ? { ...node, isReady: node.lacksOnlyNetwork } : node));
  return {
    nodes: new Map(judged.map((node) => [node.name, node])),
    awaitsNetwork,
    etcd: members && Object.values(members).map((url) => new URL(url).hostname.replace(/^\[|\]$/g, '')),
  };
}

function hasCustomNetwork({ facts }: Machine): boolean {
  const disabled = facts.running?.flags.get('--disable-components')?.split(',') ?? [];
  return textSetting(facts.config, 'network.provider') === 'custom' || disabled.includes('network-provider');
}

/** All but the nodes that someone else has cordoned. One of ours may have been uncordoned since the view. */
export function cordonable(machines: readonly Machine[], { nodes }: ClusterView): string[] {
  return machines.flatMap(({ node: name }) => {
    const node = nodes.get(name);
    return node && (!node.isCordoned || node.isCordonedByUs) ? name : [];
  });
}

/** Pods on a node that is stopped or not Ready never end, so it is only cordoned. */
export function drain(leader: Host, machines: readonly Machine[], cluster: ClusterView, spec: Spec): Script {
  const options = spec.drain;
  const taint = evictTaintOf(spec);
  const open = cordonable(machines, cluster);
  const live = machines.flatMap(({ node, facts }) =>
    (facts.running ?? facts.starting) && cluster.nodes.get(node)?.isReady ? node : [],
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
  const limit = seconds > 0 ? (seconds + 15) * live.length : undefined;
  return lines(
    open.length > 0 &&
      sh`${kubectl(leader)} annotate --overwrite node ${open} ${`${CORDON_ANNOTATION}=${taint ?? 'true'}`}`,
    // A drain begins by cordoning its nodes.
    open.some((name) => taint !== undefined || !live.includes(name)) && sh`${kubectl(leader)} cordon ${open}`,
    open.length > 0 && taint !== undefined && sh`${kubectl(leader)} taint --overwrite node ${open} ${taint}`,
    live.length > 0 && sh`${kubectl(leader, limit)} drain ${flags} ${live}`,
  );
}

export function uncordon(leader: Host, names: readonly string[], taints: readonly string[]): Script {
  return lines(
    names.flatMap((name) => taints.map((taint) => removeTaint(leader, name, taint))),
    sh`${kubectl(leader)} uncordon ${names}
      ${kubectl(leader)} annotate node ${names} ${`${CORDON_ANNOTATION}-`}`,
  );
}

export function editMarks(leader: Host, node: string, { add, remove }: MarkEdits): Script {
  const labels = [...add.labels, ...remove.labels.map((label) => `${idOf(label)}-`)];
  return lines(
    labels.length > 0 && sh`${kubectl(leader)} label --overwrite -- node ${node} ${labels}`,
    add.taints.length > 0 && sh`${kubectl(leader)} taint --overwrite -- node ${node} ${add.taints}`,
    remove.taints.map((taint) => removeTaint(leader, node, taint)),
  );
}

function removeTaint(leader: Host, node: string, taint: string): Script {
  return unlessNotFound(sh`${kubectl(leader)} taint -- node ${node} ${`${idOf(taint)}-`}`);
}

/** For a command that removes something: that it is gone already is no failure. */
function unlessNotFound(command: Script): Script {
  return sh`if ! said=$(${command} 2>&1); then
      case "$said" in *'not found'*) ;; *) echo "$said"; exit 1 ;; esac
    fi`;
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
      ${within(30)} "$k0s" token create ${dataDirFlag(leader)} --role ${role} --expiry ${TOKEN_LIFETIME} > "$token"
    fi
    ${section('token')}; cat "$token"`;
}

/** Kubernetes deletes a token that has expired, so one that is not found is as good as invalidated. */
export function invalidateTokens(leader: Host): Script {
  return sh`for token in ${TOKENS}/*; do
      if [ -s "$token" ]; then
        id=$(base64 -d < "$token" | gunzip | sed -n 's/^ *token: *\\([a-z0-9]*\\)\\..*/\\1/p')
        ${unlessNotFound(sh`"$k0s" token invalidate ${dataDirFlag(leader)} "$id"`)}
      fi
      rm -f "$token"
    done`;
}
