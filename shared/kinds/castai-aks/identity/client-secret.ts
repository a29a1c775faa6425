/**
 * The application's secret. Graph shows it once, so a crash can leave one that nobody holds. Each is labelled
 * as Slipway's, and any such that is neither the newest nor the one at CAST AI is revoked.
 */
import * as z from 'zod';
import { TransientError } from '../../../sdk/core.ts';
import { graph } from '../api/azure.ts';
import { immediate } from '../ensure.ts';
import type { Session, StepContext } from '../types.ts';
import { findApplication, isReplicating, ownApplication, type Application } from './application.ts';

/** The vault's name for the credentials that CAST AI last accepted. */
export const ACCEPTED_CREDENTIALS = 'accepted-credentials';
const LABEL = 'Made by Slipway for CAST AI';

const passwordSchema = z.object({ keyId: z.string(), secretText: z.string().min(1) });

const vaultName = (keyId: string): string => `client-secret:${keyId}`;

export function clientSecret({ state, vault }: Session): string | undefined {
  const keyId = state.application?.password?.keyId;
  return keyId && vault.get(vaultName(keyId));
}

/** When the secret that we hold expires. Undefined if we hold none that the application has. */
export function secretExpiry(session: Session, { passwordCredentials }: Application): number | undefined {
  const password = passwordCredentials.find(
    ({ keyId }) => keyId === session.state.application?.password?.keyId,
  );
  return password && clientSecret(session) ? Date.parse(password.endDateTime) || Infinity : undefined;
}

/** The ids of Slipway's secrets that are neither the newest nor the one that CAST AI has. */
export function straySecrets({ state, vault }: Session, { passwordCredentials }: Application): string[] {
  const isAtCastai = (keyId: string): boolean => {
    const secret = vault.get(vaultName(keyId));
    return secret !== undefined && (vault.get(ACCEPTED_CREDENTIALS) ?? '').includes(JSON.stringify(secret));
  };
  return passwordCredentials
    .filter(({ displayName }) => displayName === LABEL)
    .map(({ keyId }) => keyId)
    .filter((keyId) => keyId !== state.application?.password?.keyId && !isAtCastai(keyId));
}

export const createSecret = immediate(
  { goal: z.object({ renew: z.boolean() }), retryOn: isReplicating },
  async (context, { renew }) => {
    const { stepId, clock } = context;
    if (ownApplication(context).password?.stepId === stepId) return;
    const application = await readApplication(context);
    if (!renew && (secretExpiry(context, application) ?? 0) > clock.now()) return;

    await revokeStrays(context, application);
    const path = ['applications', application.id, 'addPassword'];
    const body = { passwordCredential: { displayName: LABEL } };
    const { keyId, secretText } = await context.send(() => graph(context).post(path, passwordSchema, body));
    await context.vault.put(vaultName(keyId), secretText);
    await context.saveState({ application: { ...ownApplication(context), password: { keyId, stepId } } });
  },
);

export const revokeSecrets = immediate({}, async (context) =>
  revokeStrays(context, await readApplication(context)),
);

export async function forgetSecrets({ vault }: Session, keyIds: readonly string[]): Promise<void> {
  for (const name of keyIds.map(vaultName)) if (vault.get(name)) await vault.put(name, undefined);
}

async function revokeStrays(context: StepContext, application: Application): Promise<void> {
  const path = ['applications', application.id, 'removePassword'];
  for (const keyId of straySecrets(context, application)) {
    await forgetSecrets(context, [keyId]);
    await context.send(() => graph(context).write('POST', path, { keyId }));
  }
}

async function readApplication(session: Session): Promise<Application> {
  const application = await findApplication(session);
  if (!application) throw new TransientError('Microsoft Graph does not show the application for CAST AI.');
  return application;
}
