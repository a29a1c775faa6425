import { createContext } from 'preact';
import type { ResponseOf } from '../../../shared/model/routes.ts';
import { ENDPOINTS, USER_HEADER, type About, type CallName, type CALLS } from '../contract.ts';
import { persisted } from './store.ts';

export const sessionKey = persisted('key');
/** The name to act under on the local service. Empty means the service's default. */
export const chosenUser = persisted('user');
export const AboutContext = createContext<About>({ api: '', sandboxConnections: [] });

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

export function call<Name extends CallName>(
  name: Name,
  parameters: Parameters<Name>,
): Promise<ResponseOf<Name>> {
  const given = Object.entries<string | number | boolean | undefined>(parameters).flatMap(([key, value]) =>
    value === undefined ? [] : [[key, String(value)]],
  );
  return post(`${ENDPOINTS.call}${name}?${new URLSearchParams(given).toString()}`);
}

export async function signIn(secret: string): Promise<void> {
  if (!/^[\x21-\x7e]+$/.test(secret)) throw new RequestError(401, 'That is not a link’s code or a token.');
  sessionKey.set((await post<{ key: string }>(ENDPOINTS.signIn, secret)).key);
}

/** The server has checked every response against its route's schema, so the page need not. */
export async function post<Result>(path: string, secret: string = sessionKey.value): Promise<Result> {
  const headers = {
    authorization: `Bearer ${secret}`,
    ...(chosenUser.value && { [USER_HEADER]: chosenUser.value }),
  };
  const response = await fetch(path, { method: 'POST', headers }).catch(() => {
    throw new RequestError(
      0,
      'The dashboard’s server is not responding. Check that `slipway serve` or `slipway ui` is still running.',
    );
  });
  const body: unknown = JSON.parse(showingReorderMarks(await response.text()));
  if (response.ok) return body as Result;
  if (response.status === 401 && secret === sessionKey.value) sessionKey.set('');
  throw new RequestError(response.status, (body as { detail: string }).detail);
}

/** Invisible marks that reorder text could make a plan read as something else, so they are spelled out. */
function showingReorderMarks(json: string): string {
  return json.replace(
    /\p{Bidi_Control}/gu,
    (mark) => `<U+${mark.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}>`,
  );
}
