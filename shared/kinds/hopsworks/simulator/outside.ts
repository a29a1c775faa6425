/** What someone at the Hopsworks console might do to a cluster, and what is then true of it. */
import { allowIf } from '../../../sdk/simulator/checks.ts';
import type { ClusterTruth, OutsideAction } from '../../../sdk/simulator/contract.ts';
import { nextRelease } from './catalogue.ts';
import { activationStateOf } from './cluster.ts';
import { portsSchema, type Cluster } from './shapes.ts';

interface Edit {
  readonly change: Partial<Cluster>;
  readonly summary: string;
}

export function truthOf(cluster: Cluster): ClusterTruth {
  // Reads show the new version from the start of an upgrade, though it runs only at the end.
  const version = cluster.upgradeInProgress?.from ?? cluster.version;
  if (/error|failed|warning|externally-(shutting|terminated)/.test(cluster.state)) {
    return { version, condition: 'broken' };
  }
  return { version, condition: activationStateOf(cluster) === 'terminable' ? 'busy' : 'healthy' };
}

export function outsideEdit(cluster: Cluster, action: OutsideAction): Edit {
  const { name, state, version, ports } = cluster;
  const { condition } = truthOf(cluster);
  allowIf(condition !== 'busy', `Hopsworks is at work on ${name} (${state}).`);
  allowIf(!cluster.upgradeInProgress, `${name} has a failed upgrade, which has to be rolled back first.`);

  switch (action) {
    case 'change': {
      const port = portsSchema.keyof().options.find((candidate) => !ports[candidate]) ?? 'ssh';
      const summary = `${ports[port] ? 'Closed' : 'Opened'} the ${port} port of ${name}.`;
      return { change: { ports: { ...ports, [port]: !ports[port] } }, summary };
    }
    case 'upgrade': {
      const next = nextRelease(version);
      allowIf(condition === 'healthy', `${name} is broken, and has to be repaired first.`);
      allowIf(next !== undefined, `${name} runs ${version}, which is the newest version.`);
      return { change: { version: next }, summary: `Upgraded ${name} from ${version} to ${next}.` };
    }
    case 'break': {
      allowIf(state === 'running', `${name} is not running (${state}).`);
      const errorMessage = 'The head node does not respond (simulated).';
      return { change: { state: 'error', errorMessage }, summary: `Broke the head node of ${name}.` };
    }
    case 'repair':
      allowIf(condition === 'broken', `${name} is not broken.`);
      return { change: { state: 'running', errorMessage: undefined }, summary: `Repaired ${name}.` };
  }
}
