import { describe, expect, it, onTestFinished } from 'vitest';
import * as z from 'zod';
import { TransientError } from '../../shared/model/errors.ts';
import { Faults } from '../../shared/model/faults.ts';
import { accepted, ApiClient, type ApiOptions } from '../../shared/sdk/api-client.ts';
import { hadNoEffect, hasCode, NotFound, Refusal } from '../../shared/sdk/rejections.ts';
import { startHttpVendor } from '../../shared/sdk/simulator/http-vendor.ts';

const READ = { method: 'GET', path: ['clusters'] } as const;
const CHANGE = { method: 'POST', path: ['clusters'], body: {} } as const;
const own = (code: string) => ({ code, message: `it is ${code}` });

/** A client of a server that gives one response to everything. */
async function clientFor(status: number, body: unknown, options: Partial<ApiOptions> = {}) {
  const server = await startHttpVendor({
    faults: new Faults(),
    routes: {},
    admit() {},
    errorReply: () => ({ status, body }),
  });
  onTestFinished(server.close);
  return new ApiClient({
    vendor: 'Acme',
    endpoint: server.endpoint,
    signal: new AbortController().signal,
    readError(json) {
      const error = z.object({ code: z.string(), message: z.string() }).safeParse(json).data;
      const [isNotFound, isInconclusive] = [error?.code === 'Gone', error?.code === 'NoAccount'];
      return error && { message: error.message, codes: [error.code], isNotFound, isInconclusive };
    },
    ...options,
  });
}

async function verdictOf(call: Promise<unknown>): Promise<string> {
  try {
    await call;
    return 'ok';
  } catch (error) {
    if (error instanceof NotFound) return 'not-found';
    if (error instanceof Refusal) return 'refused';
    expect(error).toBeInstanceOf(TransientError);
    return hadNoEffect(error) ? 'unknown, no effect' : 'unknown';
  }
}

it.each([
  [200, {}, 'ok', 'ok'],
  [204, '', 'unknown', 'ok'],
  [200, '', 'unknown', 'unknown'],
  [200, '<html>', 'unknown', 'unknown'],
  [200, [], 'unknown', 'unknown'],
  [302, own('Gone'), 'unknown', 'unknown'],
  [400, own('Bad'), 'unknown, no effect', 'refused'],
  [401, own('Gone'), 'unknown, no effect', 'unknown, no effect'],
  [403, own('Gone'), 'unknown, no effect', 'refused'],
  [403, '<html>', 'unknown', 'unknown'],
  [404, own('Gone'), 'not-found', 'not-found'],
  [404, own('NoAccount'), 'unknown, no effect', 'unknown, no effect'],
  [404, { message: 'Not Found' }, 'unknown', 'unknown'],
  [500, own('Gone'), 'unknown', 'unknown'],
])('HTTP %i with %j makes a read "%s" and a change "%s"', async (status, body, read, change) => {
  const api = await clientFor(status, body);
  expect(await verdictOf(api.call(READ, accepted))).toBe(read);
  expect(await verdictOf(api.call(CHANGE, accepted))).toBe(change);
});

it.each([
  [400, 'refused'],
  [403, 'unknown, no effect'],
])('HTTP %i makes a read whose refusal is definite "%s"', async (status, verdict) => {
  const api = await clientFor(status, own('Bad'));
  expect(await verdictOf(api.call({ ...READ, isRefusalDefinite: true }, accepted))).toBe(verdict);
});

it.each([
  [{ status: 200, payload: {} }, 'ok'],
  [{ status: 404, ...own('Gone') }, 'not-found'],
  [{ status: 429, ...own('Slow') }, 'unknown, no effect'],
  [{ status: 500, ...own('Broken') }, 'unknown'],
  [{}, 'unknown'],
])('the envelope %j under HTTP 200 is "%s"', async (body, verdict) => {
  const envelope = z.object({ status: z.number(), payload: z.unknown().optional() });
  const api = await clientFor(200, body, { envelope });
  expect(await verdictOf(api.call(CHANGE, accepted))).toBe(verdict);
});

describe('an error', () => {
  const errorFor = async (...server: Parameters<typeof clientFor>) =>
    (await clientFor(...server)).call(CHANGE, z.unknown()).catch((error) => error);

  it("has the vendor's text and codes", async () => {
    const error = await errorFor(400, own('Bad'));
    expect(error.message).toBe('Acme refused POST /clusters (HTTP 400): it is Bad.');
    expect([hasCode(error, 'Bad'), hasCode(error, 'Gone')]).toEqual([true, false]);
  });

  it('does not quote a success that is cut short', async () => {
    expect((await errorFor(200, '{"token": "hunter2')).message).not.toContain('hunter2');
  });

  it.each([400, 401, 502])('masks the body of HTTP %i', async (status) => {
    const error = await errorFor(status, 'bad hunter2', { mask: (text) => text.replace('hunter2', '***') });
    expect(error.message).toContain('bad ***');
  });
});
