import { SlipwayError } from '../../shared/model/errors.ts';
import type { Operation } from '../../shared/model/operation.ts';
import type { Plan } from '../../shared/model/plan.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { Api } from '../api/client.ts';
import { forEachCluster, type Failure } from './each.ts';
import type { Proposal } from './planning.ts';

/** If any plan is refused, none is applied. The reason is shown with the plan. */
export function assertNoneRefused(plans: readonly Plan[]): void {
  const names = plans.filter(({ refusal }) => refusal !== undefined).map(({ name }) => name);
  if (names.length === 0) return;
  throw new SlipwayError('refused', `The plan for ${names.join(', ')} is refused, so nothing was changed.`);
}

/** Starts an operation for each proposal. The service runs it only if the plan is still what was shown. */
export function startProposals(
  api: Api,
  proposals: readonly Proposal[],
): Promise<{ results: Operation[]; failures: Failure[] }> {
  return forEachCluster(
    proposals,
    ({ manifest }) => manifest.name,
    ({ manifest, flags, plan: { digest, generation, type } }) =>
      api.call(ROUTES.apply, {
        name: manifest.name,
        query: { ...flags, digest, generation, type },
        body: manifest,
      }),
  );
}
