/** `k0s kubectl`, for raw reads, nodes, one namespace and whatever is applied. */
import type { ExecResult } from 'just-bash';
import { parseAllDocuments } from 'yaml';
import { valueAt } from '../../../sdk/core.ts';
import { getRaw } from './kubernetes.ts';
import type { Machine } from './machine.ts';
import { error, flag, machineIdOf, ok, type Cluster } from './state.ts';
import type { Node } from './world.ts';

const NO_NETWORK = 'container runtime network not ready: NetworkReady=false reason:NetworkPluginNotReady';

export function kubectl(machine: Machine, args: readonly string[], stdin: string): ExecResult {
  const { state, world } = machine;
  const cluster = world.served(state);
  if (!cluster) return error('The connection to the server localhost:6443 was refused');
  const [verb = '', ...rest] = args.filter((arg, at) => !arg.startsWith('-') && args[at - 1] !== '-o');
  const uri = flag(args, '--raw');
  if (verb === 'get' && uri !== undefined)
    return getOwn(machine, cluster, uri) ?? getRaw(world, state, cluster, uri);
  if (verb === 'get' && rest[0] === 'crd')
    return ok(`customresourcedefinition.apiextensions.k8s.io/${rest[1]}`);
  return world.watch(state, [verb, ...rest].join(' '), () => change(cluster, verb, rest, stdin));
}

/** The paths that the driver reads for itself. A scan's lists have a query, and get the shared simulator's objects. */
function getOwn({ world }: Machine, cluster: Cluster, uri: string): ExecResult | undefined {
  if (uri === '/readyz') return ok('ok');
  if (uri === '/api/v1/namespaces/kube-system')
    return ok(JSON.stringify({ metadata: { uid: cluster.id, annotations: cluster.annotations } }));
  if (uri !== '/api/v1/nodes') return undefined;
  const items = world.listNodes(cluster).map((node) => ({
    metadata: { name: node.name, labels: node.labels, annotations: node.annotations },
    spec: {
      unschedulable: node.unschedulable || undefined,
      taints: node.taints?.map(
        (taint) => /^(?<key>[^=:]*)=?(?<value>[^:]*):(?<effect>.*)/.exec(taint)?.groups,
      ),
    },
    status: {
      addresses: node.address === '' ? [] : [{ type: 'InternalIP', address: node.address ?? node.host }],
      nodeInfo: { machineID: machineIdOf(node.host) },
      conditions: [
        {
          type: 'Ready',
          status: node.isReady ? (cluster.lacksNetwork ? 'False' : 'True') : 'Unknown',
          message: cluster.lacksNetwork ? NO_NETWORK : undefined,
          lastHeartbeatTime: new Date(node.heartbeat).toISOString().replace(/\.\d+/, ''),
        },
      ],
    },
  }));
  return ok(JSON.stringify({ kind: 'List', items }));
}

function change(cluster: Cluster, verb: string, words: string[], stdin: string): ExecResult {
  const [type = '', ...names] = words;
  switch (verb) {
    case 'cordon':
    case 'drain':
    case 'uncordon':
      return withNodes(cluster, words, (node) => (node.unschedulable = verb !== 'uncordon'));
    case 'annotate': {
      const edit = names.pop() ?? '';
      if (type === 'node') return withNodes(cluster, names, (node) => annotate(node.annotations, edit));
      annotate(cluster.annotations, edit);
      return ok();
    }
    case 'label':
      return withNodes(cluster, names.slice(0, 1), (node) => {
        for (const edit of names.slice(1)) annotate((node.labels ??= {}), edit);
      });
    case 'taint':
      return taintNodes(cluster, names);
    case 'delete':
      if (type === 'node') for (const name of names) delete cluster.nodes[name];
      if (type.startsWith('controlnode'))
        cluster.controlNodes = cluster.controlNodes.filter((name) => !names.includes(name));
      return ok();
    case 'apply':
      return apply(cluster, stdin);
    default:
      return error(`unknown command "${verb}" for "kubectl"`);
  }
}

function taintNodes(cluster: Cluster, words: string[]): ExecResult {
  const edits = words.filter((word) => word.includes(':'));
  const names = words.filter((word) => !edits.includes(word));
  const idOf = (taint: string): string => taint.replace(/=[^:]*|-$/g, '');
  const isOn = (name: string, edit: string): boolean =>
    cluster.nodes[name]?.taints?.some((taint) => idOf(taint) === idOf(edit)) ?? false;
  const absent = edits.find((edit) => edit.endsWith('-') && names.some((name) => !isOn(name, edit)));
  if (absent !== undefined) return error(`taint "${idOf(absent)}" not found`);
  return withNodes(cluster, names, (node) => {
    const others = (node.taints ?? []).filter((taint) => !edits.some((edit) => idOf(edit) === idOf(taint)));
    node.taints = [...others, ...edits.filter((edit) => !edit.endsWith('-'))];
  });
}

function withNodes(cluster: Cluster, names: string[], edit: (node: Node) => unknown): ExecResult {
  for (const name of names) {
    const node = cluster.nodes[name];
    if (!node) return error(`nodes "${name}" not found`);
    edit(node);
  }
  return ok();
}

function annotate(annotations: Record<string, string>, edit: string): void {
  const [key = '', value] = edit.split('=');
  if (value === undefined) delete annotations[key.replace(/-$/, '')];
  else annotations[key] = value;
}

function apply(cluster: Cluster, text: string): ExecResult {
  for (const document of parseAllDocuments(text)) {
    const object: unknown = document.toJS();
    const [kind, name] = [valueAt(object, ['kind']), valueAt(object, ['metadata', 'name'])];
    if (typeof kind !== 'string' || typeof name !== 'string')
      return error('an object needs a kind and a name');
    cluster.objects[`${kind}/${name}`] = object;
    if (kind === 'DaemonSet') cluster.lacksNetwork = undefined;
  }
  return ok();
}
