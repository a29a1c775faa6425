/** Terraform's version constraints, such as `~> 10.3` or `>= 9, < 10.5`. */
import semver from 'semver';

const CONDITION = /^(~>|[<>!]?=|[<>])?\s*v?(\d{1,6})(?:\.(\d{1,6}))?(?:\.(\d{1,6}))?$/;

/**
 * Whether the constraint allows `version` or a later one; Terraform takes the newest that it allows. Returns
 * undefined for text that is no constraint, such as the name of a Git branch.
 */
export function allowsAtLeast(constraint: string, version: string): boolean | undefined {
  return overlaps(constraint, `>=${version}`);
}

/** Whether the constraint allows versions on both sides of a change that came with `version`. */
export function spans(constraint: string, version: string): boolean {
  return overlaps(constraint, `<${version}`) === true && allowsAtLeast(constraint, version) === true;
}

function overlaps(constraint: string, range: string): boolean | undefined {
  const ranges = constraint.split(',').map((condition) => rangeOf(condition.trim()));
  return ranges.includes(undefined) ? undefined : semver.intersects(ranges.join(' '), range);
}

function rangeOf(condition: string): string | undefined {
  const [, operator = '=', major, minor = '0', patch] = CONDITION.exec(condition) ?? [];
  if (major === undefined) return undefined;
  const version = [major, minor, patch ?? 0].map(Number).join('.');
  if (operator === '!=') return '*';
  if (operator !== '~>') return `${operator}${version}`;
  return patch === undefined ? `>=${version} <${Number(major) + 1}.0.0` : `~${version}`;
}
