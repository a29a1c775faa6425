/** The dashboard's server side, the same under `slipway serve` and `slipway ui`. */
import { readFile } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { join } from 'node:path';
import { jsonResponse, problemResponse, type ApiResponse } from '../../functions/api/response.ts';
import type { FrontEnd } from '../../infra/local/server.ts';
import { PATHS } from '../../infra/paths.ts';
import { messageOf, SlipwayError } from '../../shared/model/errors.ts';
import { CODE_PREFIX, ENDPOINTS, USER_HEADER, type SignInWays } from './contract.ts';
import { ISOLATION_HEADERS, refusalOf } from './isolation.ts';
import { openingFor } from './opening.ts';
import { describeUpstream, forward, type Upstream } from './proxy.ts';
import { Sessions } from './sessions.ts';

export interface DashboardOptions extends Upstream {
  /** A secret that signs a browser in as a link does. */
  readonly token?: () => Promise<string>;
  /** Shows a sign-in link to whoever started the process. */
  readonly showLink?: (link: string) => void;
}

export interface Dashboard {
  readonly frontEnd: FrontEnd;
  readonly signInLink: (origin: string) => string;
}

const CLAIMED_PATHS = /^\/((dashboard|clusters|operations|rollouts)(\/.*)?)?$/;
/** The local service's own, which respond with JSON to a browser too. */
const API_PATHS = /^\/(v1|files)\//;
const FILE_TYPES = new Map([
  ['/dashboard/main.js', 'text/javascript'],
  ['/dashboard/main.css', 'text/css'],
  ['/dashboard/icon.svg', 'image/svg+xml'],
]);

export function createDashboard(options: DashboardOptions): Dashboard {
  const sessions = new Sessions();
  const signInLink = (origin: string): string => `${origin}/${CODE_PREFIX}${sessions.code()}`;

  async function respond(request: IncomingMessage, path: string, search: string): Promise<ApiResponse> {
    const refusal = refusalOf(request);
    if (refusal) return problem(403, refusal);
    if (request.method === 'GET') return fileAt(path, isNavigation(request));
    if (request.method !== 'POST') return problem(405, 'The dashboard takes only GET and POST.');

    // A header and not a cookie, which a browser would also send to every other port of this host.
    const secret = request.headers.authorization?.replace(/^Bearer +/i, '') ?? '';
    if (path === ENDPOINTS.signIn) {
      const key = sessions.open(secret, await options.token?.());
      return key
        ? jsonResponse(200, { key })
        : problem(401, 'That link or token is wrong, spent or too old.');
    }
    if (path === ENDPOINTS.signInWays || path === ENDPOINTS.showLink) {
      // Use the socket's port: this route needs no sign-in, and a forged Host could point the link at another port.
      if (path === ENDPOINTS.showLink)
        options.showLink?.(signInLink(`http://127.0.0.1:${request.socket.localPort}`));
      return jsonResponse(200, { link: !!options.showLink, token: !!options.token } satisfies SignInWays);
    }

    if (!sessions.isOpen(secret)) return problem(401, 'This browser is not signed in.');
    if (path === ENDPOINTS.about) return jsonResponse(200, await describeUpstream(options));
    if (path === ENDPOINTS.opening) return jsonResponse(200, openingFor(new URLSearchParams(search)));
    if (path === ENDPOINTS.signOut) {
      sessions.close(secret);
      return jsonResponse(200, {});
    }
    if (!path.startsWith(ENDPOINTS.call)) throw new SlipwayError('not-found', 'There is no such request.');
    const user = request.headers[USER_HEADER]?.toString();
    const call = path.slice(ENDPOINTS.call.length);
    return jsonResponse(200, await forward(options, call, new URLSearchParams(search), user));
  }

  return {
    signInLink,
    frontEnd(request) {
      const [path = '', search = ''] = (request.url ?? '/').split(/\?(.*)/s);
      const isOwn = CLAIMED_PATHS.test(path) || (isNavigation(request) && !API_PATHS.test(path));
      if (!isOwn) return undefined;
      return respond(request, path, search)
        .catch(responseToError)
        .then((response) => ({ ...response, headers: { ...response.headers, ...ISOLATION_HEADERS } }));
    },
  };
}

/** A person has opened the address in a browser. */
function isNavigation({ method, headers }: IncomingMessage): boolean {
  return method === 'GET' && !headers.authorization && headers.accept?.includes('text/html') === true;
}

/** Every deep link gets the one page, and so does a mistyped address. No file holds anything about the fleet. */
async function fileAt(path: string, wantsPage: boolean): Promise<ApiResponse> {
  const fileType = FILE_TYPES.get(path);
  const exists = fileType !== undefined || (CLAIMED_PATHS.test(path) && !path.startsWith('/dashboard'));
  if (!exists && !wantsPage) throw new SlipwayError('not-found', 'There is no such file.');
  const [file, type] = fileType ? [path.slice('/dashboard/'.length), fileType] : ['index.html', 'text/html'];
  const body = await readFile(join(PATHS.dashboard, file), 'utf8');
  return { statusCode: exists ? 200 : 404, headers: { 'content-type': `${type}; charset=utf-8` }, body };
}

function responseToError(error: unknown): ApiResponse {
  if (!(error instanceof SlipwayError))
    return problemResponse(new SlipwayError('internal', messageOf(error)));
  // To the page, 401 means "sign in again", which does not help when it is AWS that refuses.
  return error.code === 'unauthorized' ? problem(403, error.message) : problemResponse(error);
}

function problem(status: number, detail: string): ApiResponse {
  return jsonResponse(status, { status, detail }, 'application/problem+json');
}
