import * as z from 'zod';
import { refersToSecret } from './secret-references.ts';

/** The name of a cluster or a connection. It is safe in a URL, a file name and an ARN. */
export const nameSchema = z
  .string()
  .regex(
    /^[A-Za-z0-9][\w.-]{0,62}$/,
    'must be 1 to 63 letters, digits, dots, dashes or underscores, starting with a letter or digit',
  );

/**
 * Text of a given form, for use in a spec. A string holding `${secret:NAME}` passes here, and is checked
 * again inside a step once it has been filled.
 */
export function textMatching(pattern: RegExp, expectation: string): z.ZodString {
  return z.string().refine((text) => refersToSecret(text) || pattern.test(text), `must be ${expectation}`);
}

const SECONDS_IN: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400 };

export const durationSchema = z
  .string()
  .regex(/^(\d{1,6}[dhms]){1,4}$/, 'must be a duration such as 90s, 10m or 1h30m');

export function secondsOf(duration: string): number {
  return [...duration.matchAll(/(\d+)([dhms])/g)].reduce(
    (total, [, amount, unit = '']) => total + Number(amount) * (SECONDS_IN[unit] ?? 0),
    0,
  );
}

/** Formats seconds as a duration, in its two largest units: `1h30m`. */
export function formatSeconds(seconds: number): string {
  const whole = Math.max(0, Math.round(seconds));
  const parts = [
    [Math.floor(whole / 86_400), 'd'],
    [Math.floor(whole / 3600) % 24, 'h'],
    [Math.floor(whole / 60) % 60, 'm'],
    [whole % 60, 's'],
  ] as const;
  const first = parts.findIndex(([amount]) => amount > 0);
  if (first < 0) return '0s';
  return parts
    .slice(first, first + 2)
    .filter(([amount]) => amount > 0)
    .map((part) => part.join(''))
    .join('');
}

export function isLoopback(hostname: string): boolean {
  return hostname === 'localhost' || hostname === '[::1]' || /^127(\.\d{1,3}){3}$/.test(hostname);
}

/** Whether what is sent there cannot be read on the way: it is HTTPS, or HTTP on loopback. */
export function isProtectedUrl({ protocol, hostname }: URL): boolean {
  return protocol === 'https:' || (protocol === 'http:' && isLoopback(hostname));
}

/** A URL that credentials may be sent to. */
export const endpointSchema = z.string().refine((text) => {
  if (!URL.canParse(text)) return false;
  const url = new URL(text);
  return (
    isProtectedUrl(url) && [url.username, url.password, url.search, url.hash].every((part) => part === '')
  );
}, 'must be an https:// URL with no user, query or fragment (http:// is allowed on loopback only)');

/** A key or token that is sent in an HTTP header. Surrounding whitespace, such as a file's last newline, is trimmed. */
export const headerTokenSchema = z
  .string()
  .trim()
  .regex(/^[\x20-\x7e]+$/, 'must be one non-empty line of printable ASCII');
