import { createClient, OperationError, SlipwayError } from 'slipway/client';
import { describe, expect, test, vi } from 'vitest';
import { ROUTES } from '../../shared/model/routes.ts';
import { BROKEN_VERSION } from './crate.ts';
import { aCluster, anOperation, aPlan, mockApi } from './fixtures.ts';
import { withEnv } from './in-process.ts';
import { useWarehouse } from './warehouse.ts';

vi.mock('../../shared/kinds/index.ts', async () => ({
  KINDS: [(await import('./crate.ts')).crateKind],
}));

useWarehouse();
const crate = (name, spec = {}, lifecycle = {}): any => ({
  kind: 'crate',
  name,
  connection: 'crates',
  spec,
  lifecycle,
});

async function mocked(respond: Parameters<typeof mockApi>[0]) {
  const { url, requests } = await mockApi(respond);
  return { slipway: createClient({ url, token: 'dummy' }), requests };
}

describe('against the local service', () => {
  test('it plans, applies what was planned, and waits', async () => {
    const slipway = createClient();
    const plan = await slipway.plan(crate('one'));
    const statuses: string[] = [];
    const started = await slipway.apply(crate('one'), { plan, idempotencyKey: 'k' });
    await slipway.wait(started, { onProgress: ({ status }) => statuses.push(status) });
    expect([plan.type, statuses.at(-1)]).toEqual(['create', 'succeeded']);
    expect((await slipway.apply(crate('one'), { plan, idempotencyKey: 'k' })).id).toBe(started.id);
    await expect(slipway.apply(crate('one'), { plan })).rejects.toMatchObject({ code: 'stale-plan' });

    const failure = await slipway
      .wait(await slipway.apply(crate('one', { version: BROKEN_VERSION })))
      .catch((error) => error);
    expect(failure).toBeInstanceOf(OperationError);
    expect(failure.operation.status).toBe('rolled-back');

    const invalid = await slipway.plan(crate('one', { nodez: 1 })).catch((error) => error);
    expect(invalid).toBeInstanceOf(SlipwayError);
    expect(invalid).toMatchObject({
      code: 'invalid',
      details: { violations: [{ path: ['spec', 'nodez'] }] },
    });
  });

  test('it waits through an approval, unless it is told not to', async () => {
    const slipway = createClient();
    await slipway.wait(await slipway.apply(crate('two', {}, { approval: true })));
    const started = await slipway.apply(crate('two', { nodes: 2 }, { approval: true }));
    const { waiting } = await slipway.wait(started.id, { returnIfWaiting: true });
    const outcome = slipway.wait(started);
    const reviewer = createClient({ home: process.env.SLIPWAY_HOME!, user: 'reviewer' });
    await reviewer.api.approve({ name: 'two', query: { digest: waiting!.digest } });
    expect(await outcome).toMatchObject({ status: 'succeeded', approvedBy: 'local:reviewer' });
    expect(await slipway.list('listStateKeys')).toContainEqual({ type: 'cluster', name: 'two' });
  });
});

test('it has a method for each route', () => {
  expect(Object.keys(createClient().api)).toEqual(Object.keys(ROUTES));
});

test('it fetches a page only when that is reached', async () => {
  const { slipway, requests } = await mocked((_, index) => ({
    body: { items: [aCluster({ name: `c${index}` })], next: `after-${index}` },
  }));
  for await (const { name } of slipway.each('listClusters', { query: { limit: 1 } }))
    if (name === 'c1') break;
  expect(requests.map(({ url }) => url)).toEqual([
    '/v1/clusters?limit=1',
    '/v1/clusters?limit=1&cursor=after-0',
  ]);
});

test("it sends a kind's flags, and nothing for a refused plan or a name that leads elsewhere", async () => {
  const { slipway, requests } = await mocked(() => ({ body: anOperation() }));
  await expect(slipway.apply(crate('a'), { plan: aPlan({ refusal: 'No.' }) })).rejects.toThrow('No.');
  for (const name of ['', '..', undefined] as string[])
    await expect(slipway.api.delete({ name })).rejects.toMatchObject({ code: 'invalid' });
  await slipway.apply(crate('a'), { waive: ['x', 'y'], kindFlags: { skip_hosts: ['h', 'i'] } });
  expect(requests.map(({ url }) => url)).toEqual(['/v1/clusters/a?waive=x%2Cy&skip_hosts=h%2Ci']);
});

test('an abort ends a wait with its reason', async () => {
  const [controller, reason] = [new AbortController(), new Error('Enough.')];
  const { slipway, requests } = await mocked((_, index) => {
    if (index === 1) controller.abort(reason);
    return { body: anOperation() };
  });
  await expect(slipway.wait('op-1', { signal: controller.signal })).rejects.toBe(reason);
  await expect(slipway.wait('op-1', { signal: controller.signal })).rejects.toBe(reason);
  expect(requests).toHaveLength(2);
});

test('it signs for AWS, with the credentials that it is given or else the usual ones', async () => {
  const { url, requests } = await mockApi(() => ({ body: { items: [] } }));
  const credentials = { accessKeyId: 'AKIDGIVEN', secretAccessKey: 'dummy' };
  await createClient({ url, credentials, region: 'eu-west-3' }).api.listClusters();
  await withEnv('AWS_PROFILE', '', () =>
    withEnv('SLIPWAY_URL', url, () => createClient().api.listClusters()),
  );
  expect(requests.map(({ headers }) => headers.authorization)).toEqual([
    expect.stringMatching(/Credential=AKIDGIVEN\/\d+\/eu-west-3\/execute-api/),
    expect.stringMatching(/Credential=test\/\d+\/us-east-1\/execute-api/),
  ]);
});

test.each([
  [{ url: undefined }, 'url: is required'],
  [{ home: undefined }, 'home: is required'],
  [{ url: 'https://slipway.example', token: undefined }, 'token: is required'],
  [{ url: 'http://slipway.example', token: 'dummy' }, 'must be an https:// URL'],
  [{ home: 'folder', usr: 'a' }, 'did you mean "user"?'],
])('the options %o are refused, and not taken to mean the usual service', (options: any, message) => {
  expect(() => createClient(options)).toThrow(message);
});
