/** What keeps other web pages from driving the dashboard or reading from it. */
import type { IncomingMessage } from 'node:http';
import { isLoopback } from '../../shared/model/fields.ts';

const CONTENT_POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  // The browser itself then refuses to turn any string into markup.
  "require-trusted-types-for 'script'",
  "trusted-types 'none'",
];

export const ISOLATION_HEADERS: Readonly<Record<string, string>> = {
  'content-security-policy': CONTENT_POLICY.join('; '),
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'x-frame-options': 'DENY',
  'x-content-type-options': 'nosniff',
  // Not no-referrer, under which a browser may send `Origin: null` with the page's own requests.
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
};

/** Returns why a request is refused, or undefined if it comes from the dashboard's own page. */
export function refusalOf({ method, headers: { host = '', origin } }: IncomingMessage): string | undefined {
  // A site can point its own name at 127.0.0.1, but cannot change Host. Any port will do: it may be a tunnel's.
  if (!isLoopback(host.replace(/:\d{1,5}$/, '')))
    return 'The dashboard is served only at 127.0.0.1 or localhost.';
  // Browsers send Origin with every POST, and leave it out when they follow a link.
  const isOwn = origin === `http://${host}` || (origin === undefined && method === 'GET');
  return isOwn ? undefined : 'The dashboard takes requests only from its own page.';
}
