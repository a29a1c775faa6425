/** `slipway rotate`. Each credential is in use in its new form before the old one is dropped. */
import { SlipwayError, type ExistingInput, type Step } from '../../sdk/core.ts';
import { inPhase } from '../../sdk/steps.ts';
import { step, type CastaiStep } from './actions.ts';
import { createSecret, inheritsIdentity, REVOKE_SECRETS, SEND_CREDENTIALS } from './identity/plan.ts';
import { OMNI, wantedComponents } from './releases/catalogue.ts';
import { releaseStep, STORE_OMNI_TOKEN } from './releases/steps.ts';
import type { CastaiAks } from './types.ts';

export function issueToken(renew: boolean): CastaiStep {
  return step('issue-token', 'cluster', `Get a ${renew ? 'new ' : ''}cluster token`, { renew });
}

export function planRotation(input: ExistingInput<CastaiAks>, only: string | undefined): Step[] {
  if (only !== undefined && only !== 'client-secret' && only !== 'cluster-token') {
    throw new SlipwayError(
      'invalid',
      `There is no credential "${only}". --only takes client-secret or cluster-token.`,
    );
  }
  const secretSteps = rotateSecret(input);
  if (only === 'client-secret' && secretSteps.length === 0) {
    throw new SlipwayError(
      'refused',
      'This cluster has no client secret that Slipway made. To hand CAST AI one of your own, set `identity` and apply.',
    );
  }
  return inPhase('configure', [
    ...(only === 'cluster-token' ? [] : secretSteps),
    ...(only === 'client-secret' ? [] : rotateToken(input)),
  ]);
}

/** The user's own secret is the user's to replace, and is only handed over again. */
function rotateSecret(input: ExistingInput<CastaiAks>): CastaiStep[] {
  const { identity } = input.spec;
  if (identity) return identity.client_secret === undefined ? [] : [SEND_CREDENTIALS];
  const isOurs = !inheritsIdentity(input) && input.observed.facts.identity.hasApplication;
  return isOurs ? [createSecret(true), SEND_CREDENTIALS, REVOKE_SECRETS] : [];
}

function rotateToken({ spec, state }: ExistingInput<CastaiAks>): CastaiStep[] {
  const installed = wantedComponents(spec).filter(({ name }) => name in state.releases);
  return [
    issueToken(true),
    ...installed
      .filter(({ tokenAt }) => tokenAt)
      .map((component) => releaseStep('deploy', 'Give the token to', component)),
    ...(installed.includes(OMNI) ? [STORE_OMNI_TOKEN] : []),
    ...installed
      .filter(({ borrowsToken }) => borrowsToken)
      .map((component) => releaseStep('restart', 'Restart', component)),
  ];
}
