/** The application that every simulated Kubernetes cluster runs: Deployment `shop/storefront`, and what goes with it. */

export interface KubernetesObject {
  readonly metadata: {
    readonly name: string;
    readonly namespace?: string;
    readonly labels?: Record<string, string>;
    readonly [member: string]: unknown;
  };
  readonly [member: string]: unknown;
}

const REPLICAS = 3;
const NAME = 'storefront';
const REPLICA_SET = `${NAME}-6d5f7c9b84`;

export const APPLICATION_NAMESPACE = 'shop';

const labels = { app: NAME, tier: 'web' };
const metadata = { name: NAME, namespace: APPLICATION_NAMESPACE, labels, generation: 1 };
const selector = { matchLabels: { app: NAME } };
const containers = [{ name: NAME, image: 'registry.sandbox.invalid/storefront:1.0' }];

export function applicationDeployment(isBroken: boolean): KubernetesObject {
  const available = isBroken
    ? { status: 'False', reason: 'MinimumReplicasUnavailable' }
    : { status: 'True', reason: 'MinimumReplicasAvailable' };
  return {
    metadata,
    spec: { replicas: REPLICAS, selector, template: { metadata: { labels }, spec: { containers } } },
    status: {
      observedGeneration: 1,
      replicas: REPLICAS,
      updatedReplicas: REPLICAS,
      // Kubernetes leaves out a count of zero.
      ...(isBroken
        ? { unavailableReplicas: REPLICAS }
        : { readyReplicas: REPLICAS, availableReplicas: REPLICAS }),
      conditions: [
        { type: 'Available', ...available },
        // Pods that fail after a rollout has finished do not change this.
        { type: 'Progressing', status: 'True', reason: 'NewReplicaSetAvailable' },
      ],
    },
  };
}

export function applicationPods(isBroken: boolean, nodes: readonly string[]): KubernetesObject[] {
  const ownerReferences = [
    { apiVersion: 'apps/v1', kind: 'ReplicaSet', name: REPLICA_SET, controller: true },
  ];
  return Array.from({ length: REPLICAS }, (_, index) => ({
    metadata: { name: `${REPLICA_SET}-${index}`, namespace: APPLICATION_NAMESPACE, labels, ownerReferences },
    spec: { nodeName: nodes[index % nodes.length], containers },
    status: { phase: 'Running', conditions: [{ type: 'Ready', status: isBroken ? 'False' : 'True' }] },
  }));
}

export function applicationEndpoints(isBroken: boolean): KubernetesObject {
  return {
    metadata: { ...metadata, labels: { ...labels, 'kubernetes.io/service-name': NAME } },
    addressType: 'IPv4',
    endpoints: Array.from({ length: REPLICAS }, (_, index) => ({
      addresses: [`10.244.0.${index + 10}`],
      conditions: { ready: !isBroken },
    })),
  };
}

/** It lets one pod go at a time. One that blocks drains lets none go, though all are healthy. */
export function applicationBudget(isBroken: boolean, blocksDrain: boolean): KubernetesObject {
  const minAvailable = blocksDrain ? REPLICAS : REPLICAS - 1;
  const currentHealthy = isBroken && !blocksDrain ? 0 : REPLICAS;
  return {
    metadata,
    spec: { minAvailable, selector },
    status: {
      observedGeneration: 1,
      expectedPods: REPLICAS,
      desiredHealthy: minAvailable,
      currentHealthy,
      disruptionsAllowed: Math.max(0, currentHealthy - minAvailable),
    },
  };
}
