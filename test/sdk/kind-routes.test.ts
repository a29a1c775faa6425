import { expect, test } from 'vitest';
import * as z from 'zod';
import { flagsFromQuery, flagsToQuery } from '../../shared/model/flags.ts';
import { routesOf } from '../../shared/model/kind-routes.ts';

const query = (grant = 'read', shape = {}) => ({ grant, input: z.strictObject(shape), output: z.unknown() });
const kind = (more): any => ({ name: 'crate', ...more });

test('a query is a route under its own grant', () => {
  expect(routesOf([kind({ queries: { 'list-pools': query('plan') } })]).listPools).toMatchObject({
    method: 'POST',
    path: '/v1/clusters/{name}/list-pools',
    permission: 'plan',
  });
});

test.each([
  ['kubeconfig', 'POST /v1/clusters/{name}/kubeconfig'],
  // IAM's `clusters/*/download` would also match this route.
  ['download', 'POST /v1/clusters/{name}/backups/{id}/download'],
  ['get-cluster', 'GET /v1/clusters/{name}'],
  ['a/*', 'lower-case words'],
])('a query cannot be named %s', (name, reason) => {
  expect(() => routesOf([kind({ queries: { [name]: query() } })])).toThrow(reason);
});

test('two kinds share a route, but only under one grant', () => {
  const first = kind({ queries: { pools: query('read', { zone: z.string() }) } });
  const second = (grant) => kind({ queries: { pools: query(grant, { rack: z.string() }) } });
  expect(routesOf([first, second('read')]).pools.query.parse({ rack: 'a' })).toEqual({ rack: 'a' });
  expect(() => routesOf([first, second('apply')])).toThrow(`another kind's query of that name needs "read"`);
});

test("a flag is a parameter of the routes that take flags, and cannot hide one of Slipway's", () => {
  const kinds = [kind({ flags: { drainPools: { summary: 'a pool' } } })];
  const routes = routesOf(kinds);
  const taking = Object.keys(routes).filter((name) => 'drain_pools' in routes[name].query.shape);
  expect(taking).toEqual(['plan', 'apply', 'delete', 'retry', 'rollback', 'restore']);

  const flags = flagsFromQuery(kinds, routes.delete.query.parse({ drain_pools: 'a, b', now: 'true' }));
  expect(flags).toEqual({ drainPools: ['a', 'b'], now: true });
  expect(flagsToQuery(flags!)).toEqual({ drain_pools: 'a,b', now: true });
  expect(() => routesOf([kind({ flags: { restoreBackup: {} } })])).toThrow('"restore_backup"');
});
