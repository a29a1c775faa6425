/** The autoscaler's policies are one document, which CAST AI takes only whole. */
import * as z from 'zod';
import { asChanges } from '../../../sdk/compare.ts';
import { done, withFallback, type Action, type Change } from '../../../sdk/core.ts';
import { missing } from '../../../sdk/ensure.ts';
import { fromWire, toWire, type Codec } from '../../../sdk/mapping.ts';
import { isRejection } from '../../../sdk/rejections.ts';
import { castai, clusterId } from '../api/castai.ts';
import { ensure } from '../ensure.ts';
import { autoscalerSchema, type AutoscalerSettings } from '../spec/autoscaler.ts';
import type { CastaiAks, Session, Spec } from '../types.ts';
import { mappingOf } from './collection.ts';
import { differences } from './comparison.ts';

/** Some other JSON, such as `{}`, would be merged into and written back in place of the policies. */
const policiesSchema = z
  .record(z.string(), z.unknown())
  .refine((policies) => 'enabled' in policies || 'clusterLimits' in policies, 'these are no policies');
export type Policies = z.infer<typeof policiesSchema>;

const UNIT_SECONDS: Readonly<Record<string, number>> = { ms: 0.001, s: 1, m: 60, h: 3600 };

/** `1m`, `60s` and `1m0s` are the same, and CAST AI may return any. */
const INTERVAL: Codec<string> = {
  write: (text) => text,
  read(wire) {
    const parts = [...String(wire).matchAll(/([\d.]+)(ms|s|m|h)/g)];
    const seconds = parts.reduce(
      (sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_SECONDS[unit] ?? 0),
      0,
    );
    return parts.length > 0 ? `${seconds}s` : undefined;
  },
};

const INTERVALS = {
  cycle_interval: { codec: INTERVAL },
  pod_eviction_failure_back_off_interval: { codec: INTERVAL },
};
const MAPPING = mappingOf(autoscalerSchema, {
  node_downscaler: { fields: { evictor: { fields: INTERVALS } } },
});

function route(session: Session): string[] {
  return ['v1', 'kubernetes', 'clusters', clusterId(session), 'policies'];
}

export function readPolicies(session: Session): Promise<Policies> {
  return castai(session).get(route(session), policiesSchema);
}

export function settingsIn(policies: Policies): Record<string, unknown> {
  return fromWire(MAPPING, policies);
}

export function policyChanges(policies: Policies, settings: AutoscalerSettings | undefined): Change[] {
  if (!settings) return [];
  const edits = differences(MAPPING, {
    observed: settingsIn(policies),
    wanted: settingsIn(patchOf(settings)),
  });
  return asChanges(edits, ['autoscaler_settings'], { byItem: true });
}

/** A block that is present sends all its fields. */
function patchOf(settings: AutoscalerSettings): Policies {
  const off = { enabled: false };
  return withFallback(toWire(MAPPING, settings), {
    unschedulablePods: settings.unschedulable_pods?.pod_pinner && { podPinner: off },
    nodeDownscaler: settings.node_downscaler?.evictor && { evictor: off },
  });
}

function patchPolicies(
  isReached: (policies: Policies, spec: Spec) => boolean,
  patchFor: (spec: Spec) => Policies,
): Action<CastaiAks, undefined> {
  return ensure({
    async poll(context) {
      const policies = await readPolicies(context);
      return isReached(policies, context.spec) ? done : missing('the new policies', policies);
    },
    send: (context, _goal, policies) =>
      context.send(() =>
        castai(context).write('PUT', route(context), withFallback(patchFor(context.spec), policies)),
      ),
    // The document carries the default template's version, so a write to that template makes ours stale.
    retryOn: (error) =>
      isRejection(error) && /template has changed|refetch the policies/i.test(error.message),
  });
}

export const setPolicies = patchPolicies(
  (policies, spec) => policyChanges(policies, spec.autoscaler_settings).length === 0,
  (spec) => (spec.autoscaler_settings ? patchOf(spec.autoscaler_settings) : {}),
);

export const disableAutoscaler = patchPolicies(
  (policies) => policies.enabled !== true,
  () => ({ enabled: false }),
);
