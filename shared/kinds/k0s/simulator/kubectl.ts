/** `k0s kubectl`, for nodes, one namespace and whatever is applied. */
import { parseAllDocuments } from 'yaml';
import { valueAt } from '../../../sdk/core.ts';
import type { Machine } from './machine.ts';
import { error, ok, type Cluster, type Output } from './state.ts';

export function kubectl(machine: Machine, args: readonly string[], stdin: string): Output {
  const { state, world } = machine;
  const cluster = world.served(state);
  if (!cluster) return error('The connection to the server localhost:6443 was refused');
  const [verb = '', ...rest] = args.filter((arg, at) => !arg.startsWith('-') && args[at - 1] !== '-o');
  if (verb === 'get') return args.includes('--raw=/readyz') ? ok('ok') : get(machine, cluster, rest);

  let output = ok();
  world.watch(state, [verb, ...rest].join(' '), () => {
    output = change(cluster, verb, rest, stdin);
  });
  return output;
}

function get({ world }: Machine, cluster: Cluster, [type, name]: string[]): Output {
  if (type === 'crd') return ok(`customresourcedefinition.apiextensions.k8s.io/${name}`);
  if (type === 'namespace')
    return ok(JSON.stringify({ metadata: { name, uid: cluster.id, annotations: cluster.annotations } }));
  if (type !== 'nodes') return error(`the server doesn't have a resource type "${type}"`);
  const items = world.lag.nodes(cluster).map((node) => ({
    metadata: { name: node.name, annotations: node.annotations },
    spec: node.unschedulable ? { unschedulable: true } : {},
    status: {
      addresses: [{ type: 'InternalIP', address: node.host }],
      conditions: [
        {
          type: 'Ready',
          status: node.isReady ? 'True' : 'Unknown',
          lastHeartbeatTime: new Date(node.heartbeat).toISOString().replace(/\.\d+/, ''),
        },
      ],
    },
  }));
  return ok(JSON.stringify({ kind: 'List', items }));
}

function change(cluster: Cluster, verb: string, words: string[], stdin: string): Output {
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

function withNodes(
  cluster: Cluster,
  names: string[],
  edit: (node: Cluster['nodes'][string]) => unknown,
): Output {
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

function apply(cluster: Cluster, text: string): Output {
  for (const document of parseAllDocuments(text)) {
    const object: unknown = document.toJS();
    const [kind, name] = [valueAt(object, ['kind']), valueAt(object, ['metadata', 'name'])];
    if (typeof kind !== 'string' || typeof name !== 'string')
      return error('an object needs a kind and a name');
    cluster.objects[`${kind}/${name}`] = object;
  }
  return ok();
}
