import { diff, sameJson, type Change, type PlanInput, type Wanted } from '../../../sdk/core.ts';
import type { Task } from '../actions.ts';
import type { Spec } from '../spec/spec.ts';
import type { CastaiAks, Part } from '../types.ts';
import { proxyAt, proxyIn } from './credentials.ts';
import type { IdentityFacts } from './facts.ts';
import { isEmpty, surplusOf } from './ledger.ts';
import { scopesOf } from './names.ts';

const EXPIRY_WARNING_DAYS = 60;

const task = <Action extends string>(
  action: Action,
  title: string,
): { action: Action; subject: string; title: string; goal: undefined } => ({
  action,
  subject: 'identity',
  title,
  goal: undefined,
});

export const SEND_CREDENTIALS: Task = task('send-credentials', 'Give CAST AI its credentials');
export const REVOKE_SECRETS: Task = task(
  'revoke-secrets',
  'Revoke the client secrets that are no longer used',
);

export function createSecret(renew: boolean): Task {
  return { ...task('create-secret', 'Create a client secret'), goal: { renew } };
}

/** An imported cluster keeps the identity that it came with, until the manifest asks for another. */
export function inheritsIdentity({ spec, previous = spec, state }: Wanted<CastaiAks>): boolean {
  const choice = (of: Spec): unknown => of.identity ?? of.authentication_method;
  return state.inheritsCredentials === true && sameJson(choice(spec), choice(previous));
}

export function planIdentity(input: PlanInput<CastaiAks>): Part {
  const { spec, previous = spec, observed } = input;
  const facts = observed?.facts.identity ?? {};
  const proxyChanges = observed ? diff(proxyAt(observed.facts.cluster), proxyIn(spec), () => 'in-place') : [];
  const edits = diff(fieldsOf(previous), fieldsOf(spec), () => 'in-place');
  if (observed && inheritsIdentity(input)) {
    return {
      steps: proxyChanges.length > 0 ? [task('set-proxy', 'Change the proxy settings')] : [],
      changes: [...edits, ...proxyChanges],
      notes:
        edits.length > 0
          ? ['Slipway did not make the identity that CAST AI uses, and changes nothing of it in Azure.']
          : [],
    };
  }

  const making = spec.identity ? [] : makingSteps(input, facts);
  const hasNewSecret = making.some(({ action }) => action === 'create-secret');
  const hasNewPrincipal = !spec.identity && !facts.hasPrincipal;
  const mustSend = !facts.isAtCastai || hasNewSecret || hasNewPrincipal;
  const mustPrune =
    !isEmpty(surplusOf(input, true)) ||
    facts.role?.hasSpareScopes ||
    (hasNewPrincipal && input.state.resources.length > 0);
  const steps: Task[] = [
    ...making,
    ...(mustSend || proxyChanges.length > 0 ? [SEND_CREDENTIALS] : []),
    // Only now does CAST AI have no more use for the old.
    ...(hasOldSecrets(input, facts, mustSend) ? [REVOKE_SECRETS] : []),
    ...(mustPrune
      ? [{ ...task('prune-identity', 'Remove from Azure what is no longer used'), goal: { keep: true } }]
      : []),
  ];
  const isRepair = edits.length === 0 && (mustSend || steps.some((step) => step !== SEND_CREDENTIALS));
  return {
    steps,
    changes: [...edits, ...(isRepair ? [repair(spec)] : []), ...proxyChanges],
    notes: expiryNotes(input, facts),
  };
}

export function removeIdentity(wanted: Wanted<CastaiAks>): Task[] {
  if (isEmpty(surplusOf(wanted, false))) return [];
  return [
    {
      ...task('prune-identity', 'Remove the role assignments, the role and the identity'),
      goal: { keep: false },
    },
  ];
}

function makingSteps(input: PlanInput<CastaiAks>, facts: IdentityFacts): Task[] {
  const { spec } = input;
  const unassigned = scopesOf(spec).filter((scope) => !facts.assignedScopes?.includes(scope));
  return [
    ...(spec.authentication_method === 'client_secret'
      ? applicationSteps(input, facts)
      : federationSteps(facts)),
    ...(facts.role?.suffices ? [] : [task('define-role', 'Define the role for CAST AI')]),
    ...unassigned.map((scope): Task => ({
      action: 'assign-role',
      subject: scope,
      title: `Assign the role on ${scope.split('/').at(-1)}`,
      goal: { scope },
      batch: 'assignments',
    })),
  ];
}

function applicationSteps({ spec, state }: PlanInput<CastaiAks>, facts: IdentityFacts): Task[] {
  const hasOtherOwners = state.application && !sameJson(state.application.owners, spec.azuread_owners ?? []);
  return [
    ...(facts.hasApplication ? [] : [task('create-application', 'Create the application for CAST AI')]),
    ...(facts.hasPrincipal ? [] : [task('create-principal', 'Create its service principal')]),
    ...(hasOtherOwners ? [task('set-owners', "Set the application's owners")] : []),
    ...((facts.secret?.daysLeft ?? 0) > 0 ? [] : [createSecret(false)]),
  ];
}

function federationSteps({ hasPrincipal, isFederated }: IdentityFacts): Task[] {
  return [
    ...(hasPrincipal ? [] : [task('create-managed-identity', 'Create the managed identity for CAST AI')]),
    ...(isFederated ? [] : [task('federate', 'Let CAST AI sign in as it')]),
  ];
}

function hasOldSecrets(
  { spec, state }: PlanInput<CastaiAks>,
  facts: IdentityFacts,
  mustSend: boolean,
): boolean {
  if (spec.identity || spec.authentication_method !== 'client_secret') return false;
  return facts.hasStraySecrets === true || (mustSend && state.application?.password !== undefined);
}

function fieldsOf({
  authentication_method,
  identity,
  azuread_owners,
  additional_resource_groups,
}: Spec): object {
  return { authentication_method, identity, azuread_owners, additional_resource_groups };
}

function repair({ identity, authentication_method }: Spec): Change {
  const from = '(incomplete, or changed since it was applied)';
  return identity
    ? { path: 'identity.client_id', from, to: identity.client_id, effect: 'in-place' }
    : { path: 'authentication_method', from, to: authentication_method, effect: 'in-place' };
}

function expiryNotes({ name }: Wanted<CastaiAks>, { secret }: IdentityFacts): string[] {
  if (!secret || secret.daysLeft <= 0 || secret.daysLeft > EXPIRY_WARNING_DAYS) return [];
  return [
    `The client secret expires in ${Math.ceil(secret.daysLeft)} days. Run \`slipway rotate ${name} --only client-secret\`.`,
  ];
}
