import type { Manifest } from '../../shared/model/manifest.ts';
import type { Plan } from '../../shared/model/plan.ts';
import { ROUTES, type QueryOf } from '../../shared/model/routes.ts';
import type { Api } from '../api/client.ts';
import { requestPreview } from '../api/previews.ts';

/** Query parameters, including those for the kinds' flags. */
export type ApplyFlags = Pick<QueryOf<'apply'>, 'replace' | 'retry' | 'now' | 'supersede' | 'waive'>;

/** A plan, with all that it takes to apply it. */
export interface Proposal {
  readonly manifest: Manifest;
  readonly plan: Plan;
  readonly flags: ApplyFlags;
}

export function requestPlan(api: Api, manifest: Manifest, query: QueryOf<'plan'>): Promise<Plan> {
  return requestPreview(api, 'plan', () =>
    api.call(ROUTES.plan, { name: manifest.name, query, body: manifest }),
  );
}
