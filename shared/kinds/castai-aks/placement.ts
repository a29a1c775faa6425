/** The fields that say which AKS cluster this is. CAST AI takes them at registration only. */
import type { Change } from '../../sdk/core.ts';
import type { Cluster } from './api/castai.ts';
import type { Spec } from './spec/spec.ts';

const FIELDS = [
  'aks_cluster_name',
  'aks_cluster_region',
  'subscription_id',
  'tenant_id',
  'resource_group',
  'node_resource_group',
] as const;

type Placement = Pick<Spec, (typeof FIELDS)[number]>;

/** Where the registered cluster is: as CAST AI has it, or else as it was last applied. */
export function placementOf({ name, aks }: Cluster, spec: Spec, previous: Spec = spec): Placement {
  const atCastai: Partial<Placement> = {
    aks_cluster_name: name,
    aks_cluster_region: aks?.region,
    subscription_id: aks?.subscriptionId,
    node_resource_group: aks?.nodeResourceGroup,
  };
  const entries = FIELDS.map((field) => {
    // CAST AI's name for the cluster can be edited in its console, so it counts only for an import.
    const found =
      field === 'aks_cluster_name' && previous !== spec
        ? previous[field]
        : atCastai[field] || previous[field];
    return [field, agrees(found, spec[field]) ? spec[field] : found];
  });
  return Object.fromEntries(entries) as Placement;
}

export function placementChanges(found: Placement, wanted: Placement): Change[] {
  return FIELDS.filter((field) => found[field] !== wanted[field]).map((field) => ({
    path: field,
    from: found[field],
    to: wanted[field],
    effect: 'replace',
  }));
}

/** Azure ignores case, and the spaces in a region's name. What a service leaves empty contradicts nothing. */
export function agrees(found: string | undefined, wanted: string): boolean {
  const plain = (text: string): string => text.replaceAll(' ', '').toLowerCase();
  return !found || plain(found) === plain(wanted);
}
