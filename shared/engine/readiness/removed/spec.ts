/** Removed APIs in the objects of Slipway's own spec. */
import type { SpecObject } from '../../../model/kubernetes.ts';
import { crosses, removedBy, replacementOf } from './apis.ts';
import type { Problem, Scan } from '../rule.ts';
import { titleOf, usesIn } from './documents.ts';

/** It blocks, as this is no trace of an old client: the object will be applied as it is written, and be refused. */
export function findRemovedApisInSpec(objects: readonly SpecObject[], scan: Scan): Problem[] {
  const apis = removedBy({ from: undefined, to: scan.to });
  return objects
    .flatMap(({ path, object }) => usesIn(object, apis, path))
    .map((use) => {
      const { api, namespace, name, path } = use;
      // If it is refused already, the upgrade makes nothing worse.
      const isAhead = crosses(scan, api.removedIn);
      const outcome = isAhead
        ? 'It could not be applied after the upgrade.'
        : 'It already cannot be applied.';
      return {
        name: ['removed-api-in-spec', api.kind.toLowerCase(), namespace, name || path],
        severity: isAhead ? 'block' : 'warn',
        object: titleOf(use),
        evidence: `The spec has it at ${path} as ${api.apiVersion}, which is gone in 1.${api.removedIn}. ${outcome}`,
        advice: `Change the spec to ${replacementOf(api)}.`,
      };
    });
}
