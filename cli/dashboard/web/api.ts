import { createContext } from 'preact';
import type { ResponseOf } from '../../../shared/model/routes.ts';
import { ENDPOINTS, USER_HEADER, type About, type CallName, type CALLS } from '../contract.ts';
import { persisted, Store } from './store.ts';

export const sessionKey = persisted('key');
/** The name to act under on the local service. Empty means the service's default. */
export const chosenUser = persisted('user');
export const AboutContext = createContext<About>({ api: '', sandboxConnections: [] });

/** When each request that is still without a response was sent. */
export const outstanding = new Store<readonly { readonly sentAt: number }[]>([]);

/** Longer than the server's own wait for the API, whose error says more. */
const TIMEOUT_SECONDS = 45;

export class RequestError extends Error {
  /** 0 when there was no response. */
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

export function asError(thrown: unknown): RequestError {
  if (thrown instanceof RequestError) return thrown;
  return new RequestError(0, thrown instanceof Error ? thrown.message : String(thrown));
}

type Parameters<Name extends CallName> = Partial<
  Record<'name' | 'id' | (typeof CALLS)[Name][number], string | number | boolean>
>;

/** `user` is the name to act under, for this call alone. */
export function call<Name extends CallName>(
  name: Name,
  parameters: Parameters<Name>,
  user?: string,
): Promise<ResponseOf<Name>> {
  const given = Object.entries<string | number | boolean | undefined>(parameters).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, String(value)]],
  );
  return post(`${ENDPOINTS.call}${name}?${new URLSearchParams(given).toString()}`, { user });
}

export async function signIn(secret: string): Promise<void> {
  if (!/^[\x21-\x7e]+$/.test(secret)) throw new RequestError(401, 'That is not a link’s code or a token.');
  sessionKey.set((await post<{ key: string }>(ENDPOINTS.signIn, { secret })).key);
}

/** The server has checked every response against its route's schema, so the page need not. */
export async function post<Result>(
  path: string,
  { secret = sessionKey.value, user = chosenUser.value }: { secret?: string; user?: string } = {},
): Promise<Result> {
  const { status, text } = await send(path, {
    authorization: `Bearer ${secret}`,
    ...(user && { [USER_HEADER]: user }),
  });
  const body: unknown = JSON.parse(showingReorderMarks(text));
  if (status < 300) return body as Result;
  if (status === 401 && secret === sessionKey.value) sessionKey.set('');
  throw new RequestError(status, (body as { detail: string }).detail);
}

async function send(path: string, headers: HeadersInit): Promise<{ status: number; text: string }> {
  const request = { sentAt: performance.now() };
  const signal = AbortSignal.timeout(TIMEOUT_SECONDS * 1000);
  outstanding.set([...outstanding.value, request]);
  try {
    const response = await fetch(path, { method: 'POST', headers, signal });
    return { status: response.status, text: await response.text() };
  } catch {
    throw new RequestError(
      0,
      signal.aborted
        ? `There was no response within ${TIMEOUT_SECONDS} s. If you asked for a change, it may still be made.`
        : 'The dashboard’s server is not responding. Check that `slipway serve` or `slipway ui` is still running.',
    );
  } finally {
    outstanding.set(outstanding.value.filter((other) => other !== request));
  }
}

/** Invisible marks that reorder text could make a plan read as something else, so they are spelled out. */
function showingReorderMarks(json: string): string {
  return json.replace(
    /\p{Bidi_Control}/gu,
    (mark) => `<U+${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`,
  );
}
