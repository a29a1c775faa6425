/** STS, which speaks the query protocol: a form in, XML out. */
import { isoTime } from '../../../sdk/core.ts';
import { Rejection, type Reply, type VendorRequest } from '../../../sdk/simulator/index.ts';
import { sha256 } from './ids.ts';
import type { Action, Region } from './region.ts';
import { secretOf, sessionKey, sessionToken, signerOf, type Caller } from './signature.ts';

const SESSION_LIFE = 3_600_000;
const DENIALS = {
  unknown: ['InvalidClientTokenId', 'The security token included in the request is invalid.'],
  expired: ['ExpiredToken', 'The security token included in the request is expired.'],
  signature: ['SignatureDoesNotMatch', 'The request signature does not match.'],
} as const;

interface Xml {
  readonly [element: string]: string | Xml;
}

export function serveSts(region: Region, request: VendorRequest): Reply {
  const form = new URLSearchParams(typeof request.body === 'string' ? request.body : '');
  const { Action: action = '', Version: _, ...input } = Object.fromEntries(form);
  const entry: Action = { action, account: '', input, mutating: false, rejected: true };
  region.log(entry);

  const caller = signerOf(request, 'sts', region.clock.now());
  if ('problem' in caller) {
    const [code, message] = DENIALS[caller.problem];
    throw new Rejection(failure(code, 403, message));
  }
  entry.account = caller.account;
  const refusal = region.takeRefusal(action);
  if (refusal) throw new Rejection(failure(refusal.type, refusal.status, refusal.message));
  if (action !== 'AssumeRole' && action !== 'GetCallerIdentity')
    throw new Rejection(failure('InvalidAction', 400, `Could not find operation ${action}.`));

  const result =
    action === 'AssumeRole'
      ? assumeRole(region, caller, input)
      : { Account: caller.account, Arn: arnOf(caller), UserId: idOf(caller) };
  entry.rejected = false;
  return reply(200, { [`${action}Response`]: { [`${action}Result`]: result } });
}

function assumeRole(region: Region, caller: Caller, input: Record<string, string>): Xml {
  const { RoleArn: principal = '', RoleSessionName: sessionName = '', ExternalId } = input;
  const [, account] = /^arn:aws:iam::(\d{12}):role\/\S+$/.exec(principal) ?? [];
  if (account === undefined || !/^[\w+=,.@-]{2,64}$/.test(sessionName))
    throw new Rejection(failure('ValidationError', 400, 'The RoleArn or the RoleSessionName is not valid.'));
  const demanded = region.settings.externalIds[principal];
  if (demanded !== undefined && demanded !== ExternalId) {
    const message = `User: ${arnOf(caller)} is not authorized to perform: sts:AssumeRole on resource: ${principal}`;
    throw new Rejection(failure('AccessDenied', 403, message));
  }
  const expiresAt = region.clock.now() + SESSION_LIFE;
  const SessionToken = sessionToken(principal, sessionName, expiresAt);
  const AccessKeyId = sessionKey(SessionToken);
  const session = { account, principal, sessionName };
  return {
    Credentials: {
      AccessKeyId,
      SecretAccessKey: secretOf(AccessKeyId),
      SessionToken,
      Expiration: isoTime(expiresAt),
    },
    AssumedRoleUser: { Arn: arnOf(session), AssumedRoleId: idOf(session) },
  };
}

function arnOf({ account, principal, sessionName }: Caller): string {
  if (sessionName === undefined) return principal;
  return `arn:aws:sts::${account}:assumed-role/${principal.split('/').at(-1)}/${sessionName}`;
}

function idOf({ principal, sessionName }: Caller): string {
  const id = sha256(principal).slice(0, 17).toUpperCase();
  return sessionName === undefined ? `AIDA${id}` : `AROA${id}:${sessionName}`;
}

function failure(Code: string, status: number, Message: string): Reply {
  return reply(status, { ErrorResponse: { Error: { Type: 'Sender', Code, Message } } });
}

function reply(status: number, document: Xml): Reply {
  return { status, headers: { 'content-type': 'text/xml' }, body: toXml(document) };
}

function toXml(content: string | Xml): string {
  if (typeof content === 'string') return content.replaceAll('&', '&amp;').replaceAll('<', '&lt;');
  return Object.entries(content)
    .map(([element, child]) => `<${element}>${toXml(child)}</${element}>`)
    .join('');
}
