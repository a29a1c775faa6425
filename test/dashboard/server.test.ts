import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { localEndpoint } from '../../cli/api/endpoint.ts';
import { CALLS } from '../../cli/dashboard/contract.ts';
import { createDashboard } from '../../cli/dashboard/dashboard.ts';
import { Sessions } from '../../cli/dashboard/sessions.ts';
import { findService, homeAt } from '../../infra/local/home.ts';
import { listenOnLoopback } from '../../infra/local/server.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { scratchFolder } from '../cli/files.ts';
import { mockApi } from '../cli/fixtures.ts';
import { serve, slipway } from '../cli/process.ts';
import { startUi } from './ui.ts';

const scratch = scratchFolder();
const codeIn = (link) => link.split('#code=')[1];

/** Sends as the page at `url` would. Not with fetch, which will not set Host. */
function pageAt(url, secret = '') {
  return async (path, changes = {}, method = 'POST') => {
    const all = { origin: url, authorization: `Bearer ${secret}`, ...changes };
    const headers = Object.fromEntries(Object.entries(all).filter(([, value]) => value !== undefined));
    const [response] = await once(request(url, { path, method, headers }).end(), 'response');
    const body = await text(response);
    return { status: response.statusCode, headers: response.headers, body, json: () => JSON.parse(body) };
  };
}

async function signedIn(url, secret) {
  const { key } = (await pageAt(url, secret)('/dashboard/sign-in')).json();
  return { key, send: pageAt(url, key) };
}

async function startDashboard() {
  const api = await mockApi(() => ({ body: { items: [] } }));
  const links: string[] = [];
  const { frontEnd, signInLink } = createDashboard({
    isLocal: true,
    findEndpoint: async () => localEndpoint({ url: api.url, token: 'api-token' }),
    showLink: (link) => links.push(link),
  });
  const server = await listenOnLoopback(0, (incoming) => frontEnd(incoming)!);
  onTestFinished(() => server.close());
  return { api, links, url: server.url, ...(await signedIn(server.url, codeIn(signInLink(server.url)))) };
}

describe('a sign-in code', () => {
  it('works once, for ten minutes, and is not itself a key', () => {
    let now = 0;
    const clock = vi.spyOn(Date, 'now').mockImplementation(() => now);
    onTestFinished(() => clock.mockRestore());
    const sessions = new Sessions();
    const code = sessions.code();
    expect([sessions.isOpen(code), sessions.open(''), sessions.open('wrong')]).toEqual([
      false,
      undefined,
      undefined,
    ]);
    expect(sessions.isOpen(sessions.open(code)!)).toBe(true);
    expect(sessions.open(code)).toBeUndefined();

    const late = sessions.code();
    now += 10 * 60_000;
    expect(sessions.open(late)).toBeUndefined();
  });

  it('is shown to whoever started the process, and not to whoever asks for it', async () => {
    const { url, links } = await startDashboard();
    const tunnel = { host: 'localhost:9', origin: 'http://localhost:9' };
    expect((await pageAt(url)('/dashboard/show-link', tunnel)).json()).toEqual({ link: true, token: false });
    expect(links).toEqual([expect.stringContaining(`${url}/#code=`)]);
    expect((await pageAt(url, codeIn(links[0]))('/dashboard/sign-in')).status).toBe(200);
  });
});

describe("the dashboard's server", () => {
  it('refuses other hosts and origins even with a key, and its own page without one', async () => {
    const { api, send } = await startDashboard();
    const statusWith = async (headers, method?) =>
      (await send('/dashboard/call/listClusters', headers, method)).status;
    expect(await statusWith({ host: 'other.example', origin: 'http://other.example' })).toBe(403);
    expect(await statusWith({ host: 'localhost.other.example', origin: undefined }, 'GET')).toBe(403);
    for (const origin of ['http://127.0.0.1:9', 'null', undefined])
      expect(await statusWith({ origin })).toBe(403);
    expect(await statusWith({ origin: 'http://127.0.0.1:9' }, 'OPTIONS')).toBe(403);
    expect(await statusWith({}, 'GET')).toBe(404);
    expect(await statusWith({ authorization: undefined })).toBe(401);
    expect(api.requests).toEqual([]);

    expect(await statusWith({})).toBe(200);
    await send('/dashboard/sign-out');
    expect(await statusWith({})).toBe(401);
  });

  it('forbids framing and foreign content in every response, and sets no cookie or CORS header', async () => {
    const { send } = await startDashboard();
    const files = ['/', '/clusters/a.b', '/dashboard/main.js', '/dashboard/../template.json'];
    const responses = await Promise.all([
      ...files.map((path) => send(path, {}, 'GET')),
      send('/dashboard/call/listClusters'),
    ]);
    expect(responses.map(({ status }) => status)).toEqual([200, 200, 200, 404, 200]);
    for (const { headers } of responses) {
      expect(headers['content-security-policy']).toMatch(
        /^default-src 'none'; script-src 'self';.*frame-ancestors 'none'/,
      );
      expect(Object.keys(headers).join()).not.toMatch(/set-cookie|access-control/);
    }
  });

  it('passes on only the routes and parameters that the page needs', async () => {
    const { api, send } = await startDashboard();
    const others = [...Object.keys(ROUTES).filter((name) => !(name in CALLS)), 'constructor'];
    expect(others).toEqual(expect.arrayContaining(['delete', 'apply', 'kubeconfig', 'setConnection']));
    for (const name of others) expect((await send(`/dashboard/call/${name}?name=a`)).status, name).toBe(404);
    for (const call of [
      'retry?name=a&now=true',
      'retry?name=a&restore_backup=true',
      'retry?name=a&waive=shop',
      'cancel?name=a%2Fforget',
      'getCluster?name=..',
      'getOperation',
    ]) {
      expect((await send(`/dashboard/call/${call}`)).status, call).toBe(400);
    }
    expect(api.requests).toEqual([]);

    await send('/dashboard/call/approve?name=a&digest=d%26now', {
      'x-slipway-user': 'reviewer',
      cookie: 'a=b',
    });
    expect(api.requests).toMatchObject([
      {
        method: 'POST',
        url: '/v1/clusters/a/approve?digest=d%26now',
        headers: { authorization: 'Bearer api-token', 'x-slipway-user': 'reviewer' },
      },
    ]);
    expect(api.requests[0].headers).not.toHaveProperty('cookie');
  });
});

describe('slipway serve', () => {
  it('prints the address but no secret into a pipe, and its key is no good to the API', async () => {
    const home = scratch.path('served');
    const service = await serve(home);
    onTestFinished(() => service.stop().then(() => undefined));
    const { url, token } = findService(homeAt(home))!;
    expect((await pageAt(url)('/', {}, 'GET')).body).toContain('<title>Slipway</title>');
    expect((await pageAt(url)('/dashboard/show-link')).json()).toEqual({ link: false, token: true });

    const { key, send } = await signedIn(url, token);
    expect((await send('/dashboard/about')).json().sandboxConnections).toContain('sandbox-hopsworks');
    expect((await send('/dashboard/call/listClusters')).json()).toEqual({ items: [] });
    expect((await send('/v1/clusters', {}, 'GET')).status).toBe(401);

    const { stdout, stderr } = await service.stop();
    expect(stdout).toContain(`${url}/\n`);
    for (const secret of [token, key, '#code=']) expect(stdout + stderr).not.toContain(secret);
  });
});

describe('slipway ui', () => {
  it("signs for SLIPWAY_URL with the user's credentials, and explains a refusal without signing the page out", async () => {
    const api = await mockApi((_, index) =>
      index === 0 ? { body: { items: [] } } : { status: 403, body: { message: 'Forbidden' } },
    );
    const env = {
      SLIPWAY_URL: api.url,
      AWS_REGION: 'eu-north-1',
      AWS_ACCESS_KEY_ID: 'AKIDTEST',
      AWS_SECRET_ACCESS_KEY: 'test',
    };
    const { url, link, stop } = await startUi(scratch.path('aws'), env);
    const { key, send } = await signedIn(url, codeIn(link));
    expect((await send('/dashboard/about')).json()).toEqual({ api: api.url, sandboxConnections: [] });

    expect((await send('/dashboard/call/listClusters', { 'x-slipway-user': 'reviewer' })).status).toBe(200);
    expect(api.requests[0].headers.authorization).toMatch(
      /^AWS4-HMAC-SHA256 Credential=AKIDTEST\/\d+\/eu-north-1\/execute-api/,
    );
    expect(api.requests[0].headers).not.toHaveProperty('x-slipway-user');
    expect(await send('/dashboard/call/cancel?name=a')).toMatchObject({
      status: 403,
      body: expect.stringContaining('execute-api:Invoke'),
    });

    const { code, stdout, stderr } = await stop();
    expect(code).toBe(0);
    expect(stdout + stderr).not.toContain(key);
  });

  it('says what to start when there is nothing to show', async () => {
    expect(await slipway(scratch.path('none'), ['ui', '--port', '0'])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('slipway serve'),
    });
  });
});
