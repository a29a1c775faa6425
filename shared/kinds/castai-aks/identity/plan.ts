import { diff, sameJson, type Change } from '../../../sdk/core.ts';
import { compact } from '../../../sdk/steps.ts';
import { step, type CastaiStep, type Part } from '../actions.ts';
import { editsOf } from '../spec/spec.ts';
import type { Desired, Existing, Input, Spec } from '../types.ts';
import { proxyAt, proxyIn } from './credentials.ts';
import type { IdentityFacts } from './facts.ts';
import { hasSurplus, scopesOf } from './resources.ts';

const EXPIRY_WARNING_DAYS = 60;
const IDENTITY_FIELDS = [
  'authentication_method',
  'identity',
  'azuread_owners',
  'additional_resource_groups',
] as const;

const SEND_CREDENTIALS = step('send-credentials', 'identity', 'Give CAST AI its credentials');
const REVOKE_SECRETS = step(
  'revoke-secrets',
  'identity',
  'Revoke the client secrets that are no longer used',
);

function createSecret(renew: boolean): CastaiStep {
  return step('create-secret', 'identity', 'Create a client secret', { renew });
}

/** An imported cluster keeps the identity that it came with, until the manifest asks for another. */
function inheritsIdentity({ spec, previous = spec, state }: Desired): boolean {
  const choice = (of: Spec): unknown => of.identity ?? of.authentication_method;
  return state.inheritsCredentials === true && sameJson(choice(spec), choice(previous));
}

export function planIdentity(input: Input): Part {
  const { spec, observed } = input;
  const facts = observed?.facts.identity ?? {};
  const proxyChanges = observed ? diff(proxyAt(observed.facts.cluster), proxyIn(spec), () => 'in-place') : [];
  const edits = editsOf(input, IDENTITY_FIELDS);
  if (observed && inheritsIdentity(input)) {
    return {
      steps: proxyChanges.length > 0 ? [step('set-proxy', 'identity', 'Change the proxy settings')] : [],
      changes: [...edits, ...proxyChanges],
      notes:
        edits.length > 0
          ? ['Slipway did not make the identity that CAST AI uses, and changes nothing of it in Azure.']
          : [],
    };
  }

  const creation = spec.identity ? [] : creationSteps(input, facts);
  const hasNewSecret = creation.some(({ action }) => action === 'create-secret');
  const hasNewPrincipal = !spec.identity && !facts.hasPrincipal;
  const mustSend = !facts.isAtCastai || hasNewSecret || hasNewPrincipal;
  const mustPrune =
    hasSurplus(input, true) ||
    facts.role?.hasSpareScopes ||
    (hasNewPrincipal && input.state.resources.length > 0);
  const steps = compact([
    ...creation,
    (mustSend || proxyChanges.length > 0) && SEND_CREDENTIALS,
    // CAST AI uses the old credentials until it has the new ones.
    hasOldSecrets(input, facts, mustSend) && REVOKE_SECRETS,
    mustPrune &&
      step('prune-identity', 'identity', 'Remove from Azure what is no longer used', { keep: true }),
  ]);
  const isRepair = edits.length === 0 && (mustSend || steps.some((other) => other !== SEND_CREDENTIALS));
  return {
    steps,
    changes: [...edits, ...(isRepair ? [repair(spec)] : []), ...proxyChanges],
    notes: expiryNotes(input, facts),
  };
}

export function removeIdentity(wanted: Desired): CastaiStep[] {
  if (!hasSurplus(wanted, false)) return [];
  const title = 'Remove the role assignments, the role and the identity';
  return [step('prune-identity', 'identity', title, { keep: false })];
}

/** The user's own secret is the user's to replace, and is only handed over again. */
export function rotateSecret(input: Existing): CastaiStep[] {
  const { identity } = input.spec;
  if (identity) return identity.client_secret === undefined ? [] : [SEND_CREDENTIALS];
  const isOurs = !inheritsIdentity(input) && input.observed.facts.identity.hasApplication;
  return isOurs ? [createSecret(true), SEND_CREDENTIALS, REVOKE_SECRETS] : [];
}

function creationSteps({ spec, state }: Input, facts: IdentityFacts): CastaiStep[] {
  const hasOtherOwners = state.application && !sameJson(state.application.owners, spec.azuread_owners ?? []);
  const application = [
    !facts.hasApplication && step('create-application', 'identity', 'Create the application for CAST AI'),
    !facts.hasPrincipal && step('create-principal', 'identity', 'Create its service principal'),
    hasOtherOwners && step('set-owners', 'identity', "Set the application's owners"),
    (facts.secret?.daysLeft ?? 0) <= 0 && createSecret(false),
  ];
  const managedIdentity = [
    !facts.hasPrincipal &&
      step('create-managed-identity', 'identity', 'Create the managed identity for CAST AI'),
    !facts.isFederated && step('federate', 'identity', 'Let CAST AI sign in as it'),
  ];
  const unassigned = scopesOf(spec).filter((scope) => !facts.assignedScopes?.includes(scope));
  return compact([
    ...(spec.authentication_method === 'client_secret' ? application : managedIdentity),
    !facts.role?.suffices && step('define-role', 'identity', 'Define the role for CAST AI'),
    ...unassigned.map((scope) => ({
      ...step('assign-role', scope, `Assign the role on ${scope.split('/').at(-1)}`, { scope }),
      batch: 'assignments',
    })),
  ]);
}

function hasOldSecrets({ spec, state }: Input, facts: IdentityFacts, mustSend: boolean): boolean {
  if (spec.identity || spec.authentication_method !== 'client_secret') return false;
  return facts.hasStraySecrets === true || (mustSend && state.application?.password !== undefined);
}

function repair({ identity, authentication_method }: Spec): Change {
  const from = '(incomplete, or changed since it was applied)';
  return identity
    ? { path: 'identity.client_id', from, to: identity.client_id, effect: 'in-place' }
    : { path: 'authentication_method', from, to: authentication_method, effect: 'in-place' };
}

function expiryNotes({ name }: Desired, { secret }: IdentityFacts): string[] {
  if (!secret || secret.daysLeft <= 0 || secret.daysLeft > EXPIRY_WARNING_DAYS) return [];
  return [
    `The client secret expires in ${Math.ceil(secret.daysLeft)} days. Run \`slipway rotate ${name} --only client-secret\`.`,
  ];
}
