/** Who signed a request. Credentials are derived and carry their own facts, so none are stored. */
import { createHmac } from 'node:crypto';
import type { VendorRequest } from '../../../sdk/simulator/index.ts';
import { BASE_ACCOUNT, REGION, sha256 } from './ids.ts';

export interface Caller {
  readonly account: string;
  /** The IAM user or role, as an access entry names it. */
  readonly principal: string;
  readonly sessionName?: string;
}

export interface Denial {
  readonly problem: 'unknown' | 'expired' | 'signature';
}

export const BASE_KEY = 'AKIASANDBOXEKS000001';
export const BASE_USER = `arn:aws:iam::${BASE_ACCOUNT}:user/slipway`;
const SESSION_PREFIX = 'sandbox-eks-session-';
const BEARER_LIFE = 15 * 60_000;

export function secretOf(accessKey: string): string {
  return `sandbox-eks-secret-${sha256(accessKey).slice(0, 21)}`;
}

export function sessionToken(role: string, sessionName: string, expiresAt: number): string {
  return SESSION_PREFIX + Buffer.from(`${role} ${sessionName} ${expiresAt}`).toString('base64url');
}

export function sessionKey(token: string): string {
  return `ASIA${sha256(token).slice(0, 16).toUpperCase()}`;
}

function ownerOf(accessKey: string, token: string | undefined, now: number): Caller | Denial {
  if (token === undefined)
    return accessKey === BASE_KEY ? { account: BASE_ACCOUNT, principal: BASE_USER } : { problem: 'unknown' };
  if (accessKey !== sessionKey(token)) return { problem: 'unknown' };
  const facts = Buffer.from(token.slice(SESSION_PREFIX.length), 'base64url').toString();
  const [principal = '', sessionName, expiresAt] = facts.split(' ');
  const account = principal.split(':')[4] ?? '';
  return now < Number(expiresAt) ? { account, principal, sessionName } : { problem: 'expired' };
}

interface Signed {
  readonly method: string;
  readonly path: string;
  readonly query: URLSearchParams;
  readonly headers: Readonly<Record<string, string | string[] | undefined>>;
  readonly signedHeaders: string;
  readonly payloadHash: string;
  readonly credential: string;
  readonly date: string;
  readonly signature: string;
  readonly token: string | undefined;
}

function verify(signed: Signed, service: string, now: number): Caller | Denial {
  const [accessKey = '', ...scope] = signed.credential.split('/');
  const owner = ownerOf(accessKey, signed.token, now);
  if ('problem' in owner) return owner;
  const query = [...signed.query]
    .filter(([key]) => key !== 'X-Amz-Signature')
    .map(([key, value]) => `${escape(key)} ${escape(value)}`)
    .sort()
    .map((pair) => pair.replace(' ', '='));
  const headers = signed.signedHeaders
    .split(';')
    .map((name) => `${name}:${String(signed.headers[name]).trim().replace(/\s+/g, ' ')}\n`);
  const canonical = [
    signed.method,
    signed.path.split('/').map(escape).join('/'),
    query.join('&'),
    headers.join(''),
    signed.signedHeaders,
    signed.payloadHash,
  ];
  const toSign = ['AWS4-HMAC-SHA256', signed.date, scope.join('/'), sha256(canonical.join('\n'))].join('\n');
  const expected = [...scope, toSign].reduce<Buffer>(
    (key, part) => createHmac('sha256', key).update(part).digest(),
    Buffer.from(`AWS4${secretOf(accessKey)}`),
  );
  const isInScope = scope[2] === service && (service === 'sts' || scope[1] === REGION);
  return isInScope && expected.toString('hex') === signed.signature ? owner : { problem: 'signature' };
}

function escape(text: string): string {
  return encodeURIComponent(text).replace(
    /[!'()*]/g,
    (char) => `%${char.charCodeAt(0).toString(16).toUpperCase()}`,
  );
}

/** The request's date is not checked, because the SDK signs by the real time and the clock may be virtual. */
export function signerOf(request: VendorRequest, service: string, now: number): Caller | Denial {
  const { headers, body = '' } = request;
  const [, credential = '', signedHeaders = '', signature = ''] =
    /^AWS4-HMAC-SHA256 Credential=(\S+), ?SignedHeaders=(\S+), ?Signature=(\w+)$/.exec(
      headers.authorization ?? '',
    ) ?? [];
  const payloadHash =
    headers['x-amz-content-sha256']?.toString() ??
    sha256(typeof body === 'string' ? body : JSON.stringify(body));
  const date = String(headers['x-amz-date']);
  const token = headers['x-amz-security-token']?.toString();
  return verify({ ...request, credential, signedHeaders, signature, payloadHash, date, token }, service, now);
}

/** The signer of a Kubernetes bearer token, if it is valid for this cluster now. */
export function bearerOf(
  authorization: string | undefined,
  cluster: string,
  now: number,
): Caller | undefined {
  const [, encoded = ''] = /^Bearer k8s-aws-v1\.([\w-]+)$/.exec(authorization ?? '') ?? [];
  const address = Buffer.from(encoded, 'base64url').toString();
  if (!URL.canParse(address)) return undefined;
  const { host, pathname, searchParams: query } = new URL(address);
  const member = (name: string): string => query.get(name) ?? '';
  const date = member('X-Amz-Date');
  const signedAt = Date.parse(date.replace(/^(\d{4})(\d\d)(\d\dT\d\d)(\d\d)/, '$1-$2-$3:$4:'));
  const signedHeaders = member('X-Amz-SignedHeaders');
  const isWellFormed =
    member('Action') === 'GetCallerIdentity' &&
    member('Version') === '2011-06-15' &&
    member('X-Amz-Algorithm') === 'AWS4-HMAC-SHA256' &&
    member('X-Amz-Expires') === '60' &&
    signedHeaders === 'host;x-k8s-aws-id';
  if (!(isWellFormed && Math.abs(now - signedAt) <= BEARER_LIFE)) return undefined;
  const signed = {
    method: 'GET',
    path: pathname,
    query,
    headers: { host, 'x-k8s-aws-id': cluster },
    signedHeaders,
    payloadHash: sha256(''),
    credential: member('X-Amz-Credential'),
    date,
    signature: member('X-Amz-Signature'),
    token: query.get('X-Amz-Security-Token') ?? undefined,
  };
  const signer = verify(signed, 'sts', now);
  return 'problem' in signer ? undefined : signer;
}
