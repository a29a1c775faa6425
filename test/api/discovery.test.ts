import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { discovery } from '../../shared/kinds/eks/discovery.ts';
import type { EksSimulator } from '../../shared/kinds/eks/simulator/simulator.ts';
import { toStageVariables } from '../../shared/model/scope.ts';
import { Harness } from '../support/harness.ts';

const slipway = new Harness();
const PATH = 'connections/sandbox-eks/discover';
const eks = () => slipway.simulator('eks') as EksSimulator;

async function asRetail(permission: 'read' | 'plan', query = '', connection = 'sandbox-eks') {
  const rules = [{ permissions: [permission], clusters: ['retail-*'], connections: [connection] }];
  const { statusCode, body } = await slipway.stack.request({
    method: 'POST',
    target: `/scopes/r/v1/${PATH}${query}`,
    headers: {},
    body: Buffer.from(''),
    caller: 'r',
    stageVariables: toStageVariables([{ id: 'r', rules }]),
  });
  return statusCode === 200 ? JSON.parse(body).clusters.map(({ name }) => name) : statusCode;
}

beforeAll(async () => {
  await slipway.open({ simulate: ['eks'] });
  for (const name of ['bank', 'free', 'retail-one']) eks().seed({ name, version: '1.32' });
  for (const name of ['bank', 'retail-one'])
    await slipway.import(
      { kind: 'eks', name, connection: 'sandbox-eks', spec: { manage: 'versions', version: '1.32' } },
      name,
    );
});
afterAll(() => slipway.close());

test("a scoped caller needs to plan through the connection, and sees nothing of another team's cluster", async () => {
  expect([await asRetail('read'), await asRetail('plan', '', 'retail-*')]).toEqual([403, 403]);
  expect(await asRetail('plan')).toEqual(['free', 'retail-one']);
  expect([await asRetail('plan', '?id=free'), await asRetail('plan', '?id=bank')]).toEqual([['free'], 403]);
});

test("a driver's result is masked and validated", async () => {
  const secret = eks().connection.secret_access_key;
  const list = vi.spyOn(discovery, 'list');
  list.mockResolvedValueOnce([{ id: 'a', name: 'a', spec: { secret }, notes: [secret] }]);
  expect((await slipway.call('POST', PATH)).clusters).toMatchObject([
    { spec: { secret: '[redacted]' }, notes: ['[redacted]'] },
  ]);
  list.mockResolvedValueOnce([{ name: 'a' }] as any);
  await expect(slipway.call('POST', PATH)).rejects.toThrow('The eks driver returned an invalid result');
});
