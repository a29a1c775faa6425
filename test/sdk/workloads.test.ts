import { expect, it } from 'vitest';
import { readiness } from '../../shared/sdk/kubernetes/workloads.ts';

const NONE = {
  replicas: 0,
  updatedReplicas: 0,
  availableReplicas: 0,
  desiredNumberScheduled: 0,
  updatedNumberScheduled: 0,
  numberAvailable: 0,
};

it.each([
  ['deployments', { replicas: 2, updatedReplicas: 2, availableReplicas: 2 }, 'done'],
  [
    'deployments',
    { replicas: 2, updatedReplicas: 2, availableReplicas: 2, observedGeneration: 1 },
    'pending',
  ],
  ['deployments', { replicas: 3, updatedReplicas: 2, availableReplicas: 2 }, 'pending'],
  ['deployments', { conditions: [{ reason: 'ProgressDeadlineExceeded' }] }, 'failed'],
  ['deployments', { conditions: [{ reason: 'ProgressDeadlineExceeded' }], observedGeneration: 1 }, 'pending'],
  ['statefulsets', { replicas: 2, updatedReplicas: 1, availableReplicas: 2 }, 'pending'],
  ['daemonsets', {}, 'done'],
  ['daemonsets', { desiredNumberScheduled: 5, updatedNumberScheduled: 5, numberAvailable: 4 }, 'done'],
  ['daemonsets', { desiredNumberScheduled: 5, updatedNumberScheduled: 4, numberAvailable: 5 }, 'pending'],
  ['daemonsets', { desiredNumberScheduled: 1, updatedNumberScheduled: 1 }, 'pending'],
])('judges %s at generation 2 with %j as %s', (type, status, verdict) => {
  const workload: any = {
    type,
    metadata: { name: 'agent', generation: 2 },
    spec: { replicas: 2 },
    status: { ...NONE, observedGeneration: 2, conditions: [], ...status },
  };
  expect(readiness([workload]).status).toBe(verdict);
});
