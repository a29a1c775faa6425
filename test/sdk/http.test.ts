import { describe, expect, it, onTestFinished } from 'vitest';
import { Faults } from '../../shared/model/faults.ts';
import { startHttpVendor, type Reply } from '../../shared/sdk/simulator/http-vendor.ts';
import { excerpt, sendHttp } from '../../shared/sdk/http.ts';
import { LONGEST_DELAY_SECONDS, TransientError } from '../../shared/model/errors.ts';

/** What `sendHttp` throws when a server gives this reply. */
async function errorFor(reply: Reply): Promise<TransientError> {
  const server = await startHttpVendor({
    faults: new Faults(),
    routes: {},
    admit() {},
    errorReply: () => reply,
  });
  onTestFinished(server.close);
  const { signal } = new AbortController();
  const request = { vendor: 'Acme', method: 'POST', url: new URL(server.endpoint), headers: {}, signal };
  const error = await sendHttp(request).catch((thrown) => thrown);
  expect(error).toBeInstanceOf(TransientError);
  return error;
}

describe.each([
  [429, 'retry-after'],
  [429, 'x-ratelimit-reset'],
  [503, 'retry-after'],
])('the delay that HTTP %i asks for in %s', (status, header) => {
  const delayFor = async (value: string) =>
    (await errorFor({ status, headers: { [header]: value }, body: '' })).retryAfterSeconds;

  it.each<[string, (seconds: number) => string]>([
    ['seconds', String],
    ['a fraction of seconds', (seconds) => `${seconds}.5`],
    ['an HTTP date', (seconds) => new Date(Date.now() + seconds * 1000).toUTCString()],
    ['an ISO date', (seconds) => new Date(Date.now() + seconds * 1000).toISOString()],
    ['a Unix time', (seconds) => String(Math.round(Date.now() / 1000) + seconds)],
    ['a Unix time in milliseconds', (seconds) => String(Date.now() + seconds * 1000)],
  ])('as %s is granted, up to a limit', async (_spelling, spell) => {
    expect(await delayFor(spell(600))).toBeCloseTo(600, -2);
    expect(await delayFor(spell(86_400))).toBe(LONGEST_DELAY_SECONDS);
  });

  it('is limited when it is too large for a number', async () => {
    expect(await delayFor('9'.repeat(400))).toBe(LONGEST_DELAY_SECONDS);
  });

  it.each(['', 'soon', '-5', 'Thu, 01 Jan 2015 00:00:00 GMT', '1420070400'])(
    'as %j is ignored',
    async (value) => {
      expect(await delayFor(value)).toBeUndefined();
    },
  );
});

it('takes a 408 for a call whose outcome is unknown', async () => {
  expect(await errorFor({ status: 408, body: 'Request Timeout' })).toMatchObject({ hadNoEffect: false });
});

describe('a quoted body', () => {
  const quote = (text: string) => excerpt({ status: 400, headers: {}, text });

  it('keeps a secret as it is, wherever it stands, so that masking finds it', () => {
    const secret = 'two  spaces\nand a second line\n';
    expect(quote(`${'x '.repeat(10_000)}${secret}`)).toContain(secret);
  });

  it('is left out whole when it is huge', () => {
    expect(quote('x'.repeat(300_000))).toBe('(a body of 300000 characters)');
  });
});
