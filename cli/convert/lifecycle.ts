/** Terraform's `lifecycle` and `timeouts` blocks, as a manifest's `lifecycle`. */
import type { Draft, Findings } from '../../shared/model/importer.ts';
import { blockOf, textOf, unknownsIn, type Attributes, type Resource } from '../../shared/model/source.ts';
import { durationFromGo } from '../../shared/sdk/go-durations.ts';

/** The timeout behind each deadline. To Terraform, an upgrade is an update. */
const TIMEOUTS = { create: 'create', update: 'update', upgrade: 'update', delete: 'delete' };
const READ_TIMEOUTS = [...Object.values(TIMEOUTS), 'default'];
const NO_EQUIVALENT = 'has no equivalent, so it is left out';

export function protectionOf({ attributes }: Resource, findings: Findings): Attributes {
  const { prevent_destroy, ...others } = blockOf(attributes.lifecycle);
  for (const name of Object.keys(others)) findings.warn(['lifecycle', name], NO_EQUIVALENT);
  return prevent_destroy === true ? { deletion_protection: true } : {};
}

export function deadlinesOf({ attributes }: Resource, { parts = [] }: Draft, findings: Findings): Attributes {
  for (const { path, unknown } of unknownsIn(attributes.timeouts))
    findings.unresolved(
      ['timeouts', ...path.filter((key) => typeof key === 'string')],
      unknown.reason,
      unknown.place,
    );

  const durations = new Map<string, string>();
  for (const [name, value] of Object.entries(blockOf(attributes.timeouts))) {
    // State has null for each timeout that nobody set.
    if (value === null || value === '' || unknownsIn(value).length > 0) continue;
    const duration = durationFromGo(textOf(value) ?? '');
    if (!READ_TIMEOUTS.includes(name)) findings.warn(['timeouts', name], NO_EQUIVALENT);
    else if (duration !== undefined) durations.set(name, duration);
    else findings.unresolved(['timeouts', name], 'must be a duration above zero, such as 45m or 1.5h');
  }
  if (durations.size === 0) return {};
  if (parts.length > 0)
    findings.warn(
      ['timeouts'],
      "became lifecycle.deadlines, which also limit the steps for the cluster's other resources; check that they are long enough",
    );
  const deadlines = Object.entries(TIMEOUTS)
    .map(([deadline, timeout]) => [deadline, durations.get(timeout) ?? durations.get('default')])
    .filter(([, duration]) => duration !== undefined);
  return { deadlines: Object.fromEntries(deadlines) };
}
