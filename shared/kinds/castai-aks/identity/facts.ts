import { awaitAll } from '../../../sdk/invocation.ts';
import { resourceExists } from '../api/azure.ts';
import type { Cluster } from '../api/castai.ts';
import type { Session } from '../types.ts';
import { findApplication, findPrincipal, secretExpiry, straySecrets } from './application.ts';
import { hasOurCredentials } from './credentials.ts';
import { findManagedIdentity, readRole, type Role } from './resource-manager.ts';
import { assignmentId, federationId, principalOf, scopesOf } from './resources.ts';

/** How much of the identity that the spec asks for exists. `{}` is none of it. */
export interface IdentityFacts {
  readonly hasApplication?: boolean;
  /** The service principal or the managed identity. */
  readonly hasPrincipal?: boolean;
  readonly isFederated?: boolean;
  readonly secret?: { readonly expiresAt: number; readonly daysLeft: number };
  readonly hasStraySecrets?: boolean;
  readonly role?: Role;
  readonly assignedScopes?: string[];
  readonly isAtCastai?: boolean;
}

const DAY_MS = 86_400_000;

export async function observeIdentity(session: Session, cluster: Cluster): Promise<IdentityFacts> {
  const { spec, state } = session;
  if (spec.identity) return { isAtCastai: hasOurCredentials(session, cluster) };
  const hasPrincipalRecord = state.managedIdentity ?? state.application ?? state.isCreatingApplication;
  if (!hasPrincipalRecord && state.resources.length === 0) return {};

  const observePrincipal =
    spec.authentication_method === 'client_secret' ? observeApplication : observeManagedIdentity;
  const [principal, role] = await awaitAll([observePrincipal(session), readRole(session)]);
  const assignedScopes = principal.hasPrincipal ? await observeAssignments(session) : [];
  return { ...principal, role, assignedScopes, isAtCastai: hasOurCredentials(session, cluster) };
}

/** When the secret that Slipway made expires, even if the spec under observation would do without it. */
export async function observeExpiry(session: Session, facts: IdentityFacts): Promise<number | undefined> {
  const { spec, state } = session;
  if (!spec.identity && spec.authentication_method === 'client_secret') return facts.secret?.expiresAt;
  const application = state.application && (await findApplication(session));
  return application && secretExpiry(session, application);
}

async function observeApplication(session: Session): Promise<IdentityFacts> {
  const application = await findApplication(session);
  if (!application) return {};
  const expiresAt = secretExpiry(session, application);
  return {
    hasApplication: true,
    hasPrincipal: (await findPrincipal(session)) !== undefined,
    secret: expiresAt ? { expiresAt, daysLeft: (expiresAt - session.clock.now()) / DAY_MS } : undefined,
    hasStraySecrets: straySecrets(session, application).length > 0,
  };
}

async function observeManagedIdentity(session: Session): Promise<IdentityFacts> {
  if (!(await findManagedIdentity(session))) return {};
  return { hasPrincipal: true, isFederated: await resourceExists(session, federationId(session.spec)) };
}

async function observeAssignments(session: Session): Promise<string[]> {
  const principalId = principalOf(session)?.principalId ?? '';
  const scopes = scopesOf(session.spec);
  const exists = await awaitAll(
    scopes.map((scope) => resourceExists(session, assignmentId(session, scope, principalId))),
  );
  return scopes.filter((_scope, index) => exists[index]);
}
