import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { gzipSync } from 'node:zlib';
import { describe, expect, it, onTestFinished } from 'vitest';
import * as z from 'zod';
import { TransientError } from '../../shared/model/errors.ts';
import { KubernetesClient } from '../../shared/sdk/kubernetes/client.ts';
import { listAll } from '../../shared/sdk/kubernetes/reading.ts';

type Reply = [status: number, body: string | Buffer | object];

const PODS = { path: ['api', 'v1', 'pods'] };
const EXPIRED: Reply = [410, { kind: 'Status', message: 'The continue token is too old.' }];
const page = (items: unknown[] | null, token?: string): Reply => [
  200,
  { metadata: { continue: token }, items },
];

/** A client of a server that gives these replies in turn. A Buffer is sent as gzip. */
async function clientOf(...replies: Reply[]) {
  const requests: { url: string; headers: IncomingHttpHeaders }[] = [];
  const server = createServer(({ url = '', headers }, response) => {
    const [status, body] = replies[requests.push({ url, headers }) - 1];
    response.writeHead(status, Buffer.isBuffer(body) ? { 'content-encoding': 'gzip' } : {});
    response.end(Buffer.isBuffer(body) || typeof body === 'string' ? body : JSON.stringify(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  const access = { server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, token: 'token' };
  return { client: new KubernetesClient(access, new AbortController().signal), requests };
}

describe('KubernetesClient.read', () => {
  it.each([
    [undefined, 'application/json'],
    ['metadata', 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json'],
    ['text', 'text/plain'],
  ] as const)('asks for the form %s, compressed', async (form, accept) => {
    const { client, requests } = await clientOf([200, gzipSync('unpacked')]);
    expect(await client.read({ ...PODS, form })).toMatchObject({ status: 200, text: 'unpacked' });
    expect(requests[0].headers).toMatchObject({
      accept,
      'accept-encoding': 'gzip',
      authorization: 'Bearer token',
    });
  });

  it('escapes the path and the query, and returns a refusal as it is', async () => {
    const { client, requests } = await clientOf([403, 'no']);
    const response = await client.read({
      path: ['api', 'a/b'],
      query: { labelSelector: 'a=b,c', continue: undefined },
    });
    expect(response).toMatchObject({ status: 403, text: 'no' });
    expect(requests[0].url).toBe('/api/a%2Fb?labelSelector=a%3Db%2Cc');
  });

  it.each([
    [
      'unpacks to a gigabyte',
      () => Buffer.concat(Array(1024).fill(gzipSync(Buffer.alloc(2 ** 20)))),
      'larger than 64 MB',
    ],
    ['is cut short', () => gzipSync('unpacked').subarray(0, -10), 'unexpected end of file'],
    ['is not gzip', () => Buffer.from('plain text'), 'incorrect header check'],
  ])('throws for a body that %s', async (_title, body, message) => {
    const { client } = await clientOf([200, body()]);
    const error = await client.read(PODS).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(TransientError);
    expect(error.message).toContain(message);
  });
});

describe('listAll', () => {
  it('follows the pages, through an empty one, with the same query', async () => {
    const { client, requests } = await clientOf(page([1, 2], 'a'), page(null, 'b'), page([3], ''));
    expect(await listAll(client, { ...PODS, query: { labelSelector: 'web' } }, z.int(), 2)).toEqual([
      1, 2, 3,
    ]);
    expect(requests.map(({ url }) => url.split('?')[1])).toEqual([
      'labelSelector=web&limit=2',
      'labelSelector=web&limit=2&continue=a',
      'labelSelector=web&limit=2&continue=b',
    ]);
  });

  it('starts again when the pages expire, and keeps nothing of the first attempt', async () => {
    const { client, requests } = await clientOf(page([1], 'a'), EXPIRED, page([2], 'b'), page([3]));
    expect(await listAll(client, PODS, z.int())).toEqual([2, 3]);
    expect(requests[2].url).not.toContain('continue');
  });

  it.each<[string, Reply[], object]>([
    ['expires three times', [1, 2, 3].flatMap(() => [page([1], 'a'), EXPIRED]), { status: 410 }],
    [
      'repeats a page',
      [page([1], 'a'), page([1], 'a')],
      { message: expect.stringContaining('same page twice') },
    ],
    [
      'is refused half way',
      [page([1], 'a'), [403, { kind: 'Status', message: 'no' }]],
      { status: 403, isOwn: true },
    ],
    ['has an item of another form', [page(['one'])], { message: expect.stringContaining('items[0]') }],
    ["is a proxy's page", [[200, '<html>Sign in</html>']], { reply: 'unreadable' }],
    ["is a proxy's 404", [[404, '<html>Not found</html>']], { isOwn: false, isNotServed: false }],
    ['is not served', [[404, '404 page not found\n']], { isNotServed: true }],
  ])('throws for a list that %s', async (_title, replies, error) => {
    const { client, requests } = await clientOf(...replies);
    await expect(listAll(client, PODS, z.int())).rejects.toMatchObject(error);
    expect(requests).toHaveLength(replies.length);
  });
});
