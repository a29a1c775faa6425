/** Labels, annotations, tags and taints, some of which are not the user's. */
import type { Traits } from '../../../sdk/compare.ts';
import { isRecord } from '../../../sdk/core.ts';
import type { Field } from '../../../sdk/mapping.ts';

/** The last two are annotations that the vendor's Terraform provider ignores as well. */
const TMC_MARKS = ['tmc.cloud.vmware.com', 'x-customer-domain', 'GeneratedTemplateID'];

export function isVendorsKey(key: string): boolean {
  return TMC_MARKS.some((mark) => key.includes(mark)) || key.startsWith('kubernetes.azure.com/');
}

/** A map without the entries that the vendors and Slipway keep in it. */
export function usersMap(
  flags: Partial<Traits> = {},
  hidden?: string,
): Field<Record<string, string>, Traits> {
  const usersEntries = (map: unknown): Record<string, string> | undefined => {
    const entries = Object.entries(isRecord(map) ? map : {}).filter(
      ([key]) => !isVendorsKey(key) && key !== hidden,
    );
    return entries.length > 0
      ? Object.fromEntries(entries.map(([key, value]) => [key, String(value)]))
      : undefined;
  };
  return {
    codec: { write: usersEntries, read: usersEntries },
    flags: { ...flags, isWhole: true, compareAs: usersEntries },
  };
}
