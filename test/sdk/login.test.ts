/** PKCE, renewal and masking are tested through Tanzu's two logins, in test/kinds/tanzu-aks/login.test.ts. */
import { expect, it, onTestFinished } from 'vitest';
import { Clock } from '../../shared/sdk/core.ts';
import { currentTokens, discardTokens } from '../../shared/sdk/login.ts';
import { Faults, startHttpVendor } from '../../shared/sdk/simulator/index.ts';

const context = { clock: new Clock(), signal: new AbortController().signal, redact: () => undefined };

async function loginAt(reply) {
  const routes = { 'POST /token': reply };
  const server = await startHttpVendor({ faults: new Faults(), routes, errorReply: reply });
  onTestFinished(server.close);
  const tokenUrl = new URL(`${server.endpoint}/token`);
  const form = { secret: crypto.randomUUID() };
  return { vendor: 'Acme', fieldsToCheck: 'secret', tokenUrl, form, reuseSeconds: () => 3600 };
}

it('caches tokens by credentials, and logs in once for two refusals of the same token', async () => {
  let issued = 0;
  const login = await loginAt(() => ({ status: 200, body: { access_token: `token-${++issued}` } }));
  const first = await currentTokens(context, login);
  for (const _refusal of [1, 2]) {
    discardTokens(login, first);
    expect((await currentTokens(context, login)).access_token).toBe('token-2');
  }
  const rotated = { ...login, form: { secret: 'another' } };
  expect((await currentTokens(context, rotated)).access_token).toBe('token-3');
});

it.each([
  [
    { status: 400, body: { error: 'invalid_client', error_description: 'Expired.' } },
    /invalid_client; Expired/,
  ],
  [{ status: 503, body: 'Down' }, /HTTP 503/],
  [{ status: 200, body: '{"access_token": "half-a-tok' }, /\(HTTP 200, but no JSON object\)\.$/],
])('reports %j as a call that was never sent', async (reply, message) => {
  const failure = await currentTokens(context, await loginAt(() => reply)).catch((error) => error);
  expect(failure).toMatchObject({ hadNoEffect: true, message: expect.stringMatching(message) });
});
