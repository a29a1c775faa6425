import { createHash, createHmac } from 'node:crypto';
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest';
import { awsEndpoint } from '../../cli/api/aws-endpoint.ts';
import { Api } from '../../cli/api/client.ts';
import { localEndpoint } from '../../cli/api/endpoint.ts';
import { regionOf } from '../../cli/api/signing.ts';
import { follow } from '../../cli/flows/follow.ts';
import { requestPlan } from '../../cli/flows/planning.ts';
import { TransientError } from '../../shared/model/errors.ts';
import { manifestSchema } from '../../shared/model/manifest.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { anOperation, aPlan, mockApi, problem, type Received } from './fixtures.ts';

const local = (url: string) => new Api(async () => localEndpoint({ url, token: 'dummy' }));
const manifest = manifestSchema.parse({ kind: 'toy', name: 'features', connection: 'c', spec: {} });

describe('the client', () => {
  test('follows pages', async () => {
    const { url, requests } = await mockApi((_, index) => ({
      body: { items: [anOperation({ id: `op-${index}` })], next: index === 0 ? 'a&b' : undefined },
    }));
    const operations = await local(url).list(ROUTES.listOperations, { name: 'features' });
    expect(operations.map(({ id }) => id)).toEqual(['op-0', 'op-1']);
    expect(requests[1].url).toBe('/v1/clusters/features/operations?limit=100&cursor=a%26b');
    expect(requests[1].headers.authorization).toBe('Bearer dummy');
  });

  test('repeats a change whose reply was lost under the same key, and the next under another', async () => {
    const { url, requests } = await mockApi((_, index) =>
      index === 0 ? 'hang up' : { body: anOperation() },
    );
    await local(url).call(ROUTES.stop, { name: 'features' });
    await local(url).call(ROUTES.stop, { name: 'features' });
    const [lost, repeated, next] = requests.map(({ headers }) => headers['idempotency-key']);
    expect(repeated).toBe(lost);
    expect(next).not.toBe(lost);
  });

  test.each([
    [problem('locked', 'op-1 holds the lock.'), 'locked', 'op-1 holds the lock.', 1],
    [{ status: 403, body: { message: 'Forbidden' } }, 'unauthorized', 'execute-api:Invoke', 1],
    // The pause that it asks for is not granted.
    [
      { status: 429, headers: { 'retry-after': '86400' }, body: { message: 'Too Many Requests' } },
      'unavailable',
      'throttling',
      4,
    ],
    [{ status: 302, body: '' }, 'internal', 'Check that it is a Slipway service', 1],
    [{ body: { hello: 'world' } }, 'internal', 'does not understand', 1],
  ])('explains %j', async (reply, code, message, attempts) => {
    const { url, requests } = await mockApi(() => reply);
    await expect(local(url).call(ROUTES.stop, { name: 'features' })).rejects.toMatchObject({
      code,
      message: expect.stringContaining(message),
    });
    // After a 403 it also looks for a scope, with a GET.
    expect(requests.filter(({ method }) => method === 'POST')).toHaveLength(attempts);
  });
});

describe('planning', () => {
  const unavailable = { id: 'p', status: 'failed', error: 'Throttled.', errorCode: 'unavailable' };

  test('asks again when the vendor was unavailable, and waits for the result', async () => {
    const previews = [
      unavailable,
      { id: 'q', status: 'pending' },
      { id: 'q', status: 'ready', plan: aPlan() },
    ];
    const { url, requests } = await mockApi((_, index) => ({ body: previews[index] }));
    expect(await requestPlan(local(url), manifest, {})).toEqual(aPlan());
    expect(requests.map(({ method }) => method)).toEqual(['POST', 'POST', 'GET']);
  });

  test('does not keep someone waiting through a long pause', async () => {
    const { url, requests } = await mockApi(() => ({ body: { ...unavailable, retryAfterSeconds: 600 } }));
    await expect(requestPlan(local(url), manifest, {})).rejects.toThrow('Throttled.');
    expect(requests).toHaveLength(1);
  });
});

describe('following', () => {
  test('stops at an operation that is waiting', async () => {
    const { url } = await mockApi(() => ({ body: anOperation({ status: 'waiting' }) }));
    expect(await follow(local(url), [anOperation()])).toMatchObject([{ status: 'waiting' }]);
  });

  test('gives up on a service that stays away, and says how to go on', async () => {
    const api = new Api(() => Promise.reject(new TransientError('It is not running.')));
    await expect(follow(api, [anOperation()], 200)).rejects.toThrow(
      /It is not running.*slipway wait features/s,
    );
  });

  test.each([
    ['needs-attention', /slipway cancel features`\.\n.*It stays half done\.$/],
    ['refused', /slipway wait features`\.$/],
  ] as const)(
    'offers a cancel whose outcome is %s only with its cost, or not at all',
    async (outcome, advice) => {
      const api = new Api(() => Promise.reject(new TransientError('It is not running.')));
      const operation = anOperation({ onCancel: { outcome, description: 'It stays half done.' } });
      await expect(follow(api, [operation], 0)).rejects.toThrow(advice);
    },
  );
});

describe('an AWS deployment', () => {
  beforeEach(() => {
    vi.stubEnv('AWS_PROFILE', undefined);
    vi.stubEnv('AWS_ACCESS_KEY_ID', 'AKIDEXAMPLE');
    vi.stubEnv('AWS_SECRET_ACCESS_KEY', 'dummy-secret');
    vi.stubEnv('AWS_SESSION_TOKEN', 'dummy-token');
    vi.stubEnv('AWS_REGION', 'eu-north-1');
  });
  afterEach(() => {
    vi.unstubAllEnvs();
  });

  /** Signature Version 4, worked out from what arrived and without the library that signed it. */
  function signatureOf({ method, url, headers, body }: Received, scope: string, signedHeaders: string) {
    const sha256 = (text: string) => createHash('sha256').update(text).digest('hex');
    const hmac = (key: Buffer, text: string) => createHmac('sha256', key).update(text).digest();
    const [path, query] = url.split('?');
    const lines = signedHeaders.split(';').map((name) => `${name}:${String(headers[name])}\n`);
    const request = [
      method,
      path,
      query.split('&').sort().join('&'),
      lines.join(''),
      signedHeaders,
      sha256(body),
    ];
    const text = ['AWS4-HMAC-SHA256', headers['x-amz-date'], scope, sha256(request.join('\n'))].join('\n');
    return hmac(scope.split('/').reduce(hmac, Buffer.from('AWS4dummy-secret')), text).toString('hex');
  }

  test('gets requests signed for execute-api, query and body included', async () => {
    const { url, requests } = await mockApi(() => ({ body: { id: 'p', status: 'pending' } }));
    const query = { retry: true, import: 'group/my cluster+1' };
    await new Api(async () => awsEndpoint(`${url}/prod/`)).call(ROUTES.plan, {
      name: 'features',
      query,
      body: { é: 1 },
    });

    const [request] = requests;
    const [, scope, signedHeaders, signature] =
      /Credential=AKIDEXAMPLE\/(.+), SignedHeaders=(.+), Signature=(.+)/.exec(
        request.headers.authorization!,
      )!;
    expect(request.url).toMatch(/^\/prod\/v1\/clusters\/features\/plan\?/);
    expect(scope).toMatch(/^\d{8}\/eu-north-1\/execute-api\/aws4_request$/);
    expect(signedHeaders.split(';')).toEqual(expect.arrayContaining(['host', 'x-amz-security-token']));
    expect(signature).toBe(signatureOf(request, scope, signedHeaders));
  });

  test('is in the region that its URL names, else in AWS_REGION', async () => {
    expect(await regionOf(new URL('https://abc.execute-api.us-west-2.amazonaws.com'))).toBe('us-west-2');
    expect(await regionOf(new URL('https://slipway.example'))).toBe('eu-north-1');
  });

  test('must be on HTTPS', () => {
    expect(() => awsEndpoint('http://slipway.example')).toThrow('must be an https:// URL');
  });
});
