import { expect, test } from 'vitest';
import { Faults, readKubernetes } from '../../shared/sdk/simulator/index.ts';

const cluster = {
  version: 'v1.33.4',
  nodes: [{ name: 'one', kubeletVersion: 'v1.32.1', isReady: true }],
  isApplicationBroken: false,
};

function get(uri: string, faults = new Faults(), change = {}): any {
  const { pathname, searchParams } = new URL(uri, 'http://127.0.0.1');
  return readKubernetes({ ...cluster, ...change }, faults, pathname, searchParams);
}

test.each([
  ['', 3],
  ['tier=web', 3],
  ['tier==web,app', 3],
  ['tier in (db, web),!absent', 3],
  ['absent!=x', 3],
  ['tier=db', 0],
  ['tier notin (web)', 0],
  ['tier=web,absent', 0],
])('the selector "%s" finds %i pods', (selector, count) => {
  expect(get(`/api/v1/pods?labelSelector=${selector}`).body.items).toHaveLength(count);
});

test.each(['/apis/apps/v1/namespaces/shpo/deployments', '/apis/batch/v1/cronjobs', '/api/v1/secrets'])(
  '%s is an empty list',
  (uri) => expect(get(uri)).toEqual({ status: 200, body: { metadata: {}, items: [] } }),
);

test.each([
  ['/api/v1/pods?labelSelector=a===b', 400],
  ['/api/v1/namespaces/shpo', 404],
  ['/elsewhere', 404],
])('%s gets a Status of %i', (uri, status) => {
  expect(get(uri)).toMatchObject({ status, body: { kind: 'Status' } });
});

test('a broken application has no available pod, and its rollout still counts as finished', () => {
  const { status } = get('/apis/apps/v1/deployments', undefined, { isApplicationBroken: true }).body.items[0];
  expect(status).toMatchObject({ replicas: 3, updatedReplicas: 3, unavailableReplicas: 3 });
  expect(status).not.toHaveProperty('availableReplicas');
});

test('block-drain lasts for as many lists of the budget as it was armed for', () => {
  const faults = new Faults();
  faults.arm({ type: 'block-drain', times: 2 });
  get('/api/v1/pods', faults);
  get('/apis/policy/v1/namespaces/other/poddisruptionbudgets', faults);
  const budgets = [1, 2, 3].map(() => get('/apis/policy/v1/poddisruptionbudgets', faults).body.items[0]);
  expect(budgets.map(({ status }) => status.disruptionsAllowed)).toEqual([0, 0, 1]);
  expect(budgets[0]).toMatchObject({
    spec: { minAvailable: 3 },
    status: { currentHealthy: 3, expectedPods: 3 },
  });
});
