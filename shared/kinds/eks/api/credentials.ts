/** Whom Slipway calls EKS as. A role's temporary credentials are cached in this process, and never stored. */
import { AssumeRoleCommand, STSClient } from '@aws-sdk/client-sts';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { LRUCache } from 'lru-cache';
import * as z from 'zod';
import {
  digestOf,
  messageOf,
  TransientError,
  unreadable,
  type ConnectionContext,
} from '../../../sdk/core.ts';
import type { Eks } from '../types.ts';
import { clientSettings, resultOf, type Service } from './transport.ts';

export interface Credentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

type Caller = ConnectionContext<Eks>;

/** A session lasts an hour, and a Kubernetes token that is signed at the last moment needs 15 minutes of it. */
const REUSE_SECONDS = 30 * 60;
const SESSION_NAME_LENGTH = 64;

const STS: Service = {
  vendor: 'AWS STS',
  isOwn: ({ text }) => /<(AssumeRole|Error)Response\b/.test(text),
};

const sessionSchema = z
  .object({
    Credentials: z.object({ AccessKeyId: z.string(), SecretAccessKey: z.string(), SessionToken: z.string() }),
  })
  .transform(({ Credentials: issued }) => ({
    accessKeyId: issued.AccessKeyId,
    secretAccessKey: issued.SecretAccessKey,
    sessionToken: issued.SessionToken,
  }));

const sessions = new LRUCache<string, { credentials: Credentials; renewAt: number }>({ max: 200 });
const ownCredentials = defaultProvider();

export async function credentialsOf(caller: Caller): Promise<Credentials> {
  const { connection } = caller;
  const credentials = await (connection.role_arn === undefined ? baseCredentials(caller) : sessionOf(caller));
  return masked(caller, credentials);
}

/** Makes the next call assume the role again. */
export function discardSession(caller: Caller): void {
  sessions.delete(sessionKey(caller));
}

/** With the name in it, so that a copy of a connection does not get the original's session. */
function sessionKey({ connectionName, connection }: Caller): string {
  return digestOf([connectionName, connection]);
}

async function baseCredentials({ connection }: Caller): Promise<Credentials> {
  const { access_key_id: accessKeyId, secret_access_key: secretAccessKey } = connection;
  if (accessKeyId !== undefined && secretAccessKey !== undefined) return { accessKeyId, secretAccessKey };
  return ownCredentials().catch((error: unknown) => {
    const message = `The connection has no key, and Slipway runs under no AWS credentials (${messageOf(error)}).`;
    throw unreadable(message, { hadNoEffect: true });
  });
}

async function sessionOf(caller: Caller): Promise<Credentials> {
  const { clock } = caller;
  const key = sessionKey(caller);
  const cached = sessions.get(key);
  if (cached && clock.now() < cached.renewAt) return cached.credentials;
  const renewAt = clock.after(REUSE_SECONDS);
  const credentials = await assumeRole(caller).catch((error: unknown) => {
    if (!(error instanceof TransientError)) throw error;
    const { retryAfterSeconds, reply } = error;
    // Whatever became of this request, the one to EKS was never sent.
    throw new TransientError(error.message, {
      retryAfterSeconds,
      reply: reply && 'unreadable',
      hadNoEffect: true,
    });
  });
  sessions.set(key, { credentials, renewAt });
  return credentials;
}

async function assumeRole(caller: Caller): Promise<Credentials> {
  const { connection, connectionName, signal } = caller;
  const credentials = { ...masked(caller, await baseCredentials(caller)) };
  const sts = new STSClient({ ...clientSettings(connection, signal, STS), credentials });
  const command = new AssumeRoleCommand({
    RoleArn: connection.role_arn,
    ExternalId: connection.external_id,
    // Every team's calls come from one role. By this, a trust policy can admit one team's connections only.
    RoleSessionName: `slipway-${connectionName}`.slice(0, SESSION_NAME_LENGTH),
  });
  return resultOf(STS, { action: 'AssumeRole', isRead: true, schema: sessionSchema }, sts.send(command));
}

function masked(caller: Caller, credentials: Credentials): Credentials {
  for (const secret of [credentials.secretAccessKey, credentials.sessionToken])
    if (secret) caller.redact(secret);
  return credentials;
}
