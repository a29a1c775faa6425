import type { CheckOf } from '../../../model/checks.ts';
import { isErrorNamed, messageOf } from '../../../model/errors.ts';
import { exchangeHttp } from '../../../sdk/http.ts';
import { HTTP_LIMITS, unknown, type Caller, type Reading } from './probe.ts';

/** The request never left Slipway's side, so it says nothing about the application. */
const OUR_TROUBLE = ['ENOTFOUND', 'EAI_AGAIN', 'ENETUNREACH', 'EMFILE', 'EADDRNOTAVAIL', 'AbortError'];

/** A 429, a 5xx, a refused connection and a timeout are what a user would get too, so they are failures. */
export async function probeHttp(
  { url, status, contains }: CheckOf<'http'>,
  caller: Caller,
): Promise<Reading> {
  try {
    const response = await exchangeHttp({ method: 'GET', url: new URL(url), ...caller }, HTTP_LIMITS);
    const fail = (value: string): Reading => ({ verdict: 'fail', value, detail: response.text });
    const got = `HTTP ${response.status}`;
    if (response.status !== status) return fail(response.headers.location ? `${got}, a redirect` : got);
    if (contains === undefined || response.text.includes(contains)) return { verdict: 'pass', value: got };
    return fail(`${got}, without "${contains}"${response.isCut ? ' in the first 1 MB' : ''}`);
  } catch (error) {
    const cause = describeFailure(error);
    return isErrorNamed(error, ...OUR_TROUBLE) ? unknown(cause) : { verdict: 'fail', value: cause };
  }
}

/** When every address of a name refuses, Node's error has a code and no message. */
export function describeFailure(error: unknown): string {
  return messageOf(error) || String((error as NodeJS.ErrnoException).code);
}
