/** Turns a scan's problems into a result that is named, masked, ordered and small enough to store. */
import { createHash } from 'node:crypto';
import { shorten } from '../../model/errors.ts';
import { printable } from '../../model/printable.ts';
import { severitySchema, type Finding, type Readiness } from '../../model/readiness.ts';
import { compareText, type Problem } from './rule.ts';

const MAX_FINDINGS = 100;
const MAX_FINDINGS_BYTES = 50_000;
/** In characters. */
const LONGEST = { name: 200, version: 64, object: 200, text: 500, reason: 300 };
const DIGEST_LENGTH = 10;

type Mask = (text: string) => string;

export interface ScanResult extends Pick<Readiness, 'checkedAt' | 'from' | 'to' | 'notChecked'> {
  readonly problems: readonly Problem[];
}

export function buildReport(
  { checkedAt, from, to, problems, notChecked }: ScanResult,
  { waived, mask }: { waived: readonly string[]; mask: Mask },
): Readiness {
  // Masked twice, as tidying can both break a secret apart and put one together.
  const clean = (text: string, limit: number): string =>
    shorten(mask(printable(mask(text)).replace(/\s+/g, ' ').trim()), limit);

  const findings: Finding[] = [];
  const omitted = { block: 0, warn: 0, note: 0 };
  let bytes = 0;
  for (const each of ordered(problems, new Set(waived), mask)) {
    if (findings.length === MAX_FINDINGS || bytes > MAX_FINDINGS_BYTES) {
      omitted[each.severity] += 1;
      continue;
    }
    const finding: Finding = {
      ...each,
      object: clean(each.object, LONGEST.object),
      evidence: clean(each.evidence, LONGEST.text),
      advice: clean(each.advice, LONGEST.text),
    };
    findings.push(finding);
    bytes += Buffer.byteLength(JSON.stringify(finding));
  }
  return {
    checkedAt,
    ...(from !== undefined && { from: clean(from, LONGEST.version) }),
    ...(to !== undefined && { to }),
    findings,
    omitted,
    notChecked: notChecked.map(({ source, reason }) => ({ source, reason: clean(reason, LONGEST.reason) })),
  };
}

/** Blocks that are not waived come first, so that no limit can hide that there is one. Each name occurs once. */
function ordered(problems: readonly Problem[], waived: ReadonlySet<string>, mask: Mask): Finding[] {
  const rankOf = ({ severity, isWaived }: Finding): number =>
    severitySchema.options.indexOf(severity) * 2 + Number(isWaived ?? false);
  const seen = new Set<string>();
  return problems
    .map((problem): Finding => {
      const name = nameOf(problem, mask);
      return { ...problem, name, ...(waived.has(name) && { isWaived: true }) };
    })
    .sort((a, b) => rankOf(a) - rankOf(b) || compareText(a.name, b.name))
    .filter(({ name }) => !seen.has(name) && seen.add(name));
}

/** A name is typed on a command line. One that had to be altered ends in a digest, which keeps it unique. */
function nameOf({ name: parts }: Problem, mask: Mask): string {
  const exact = parts.filter(Boolean).join('/');
  const plain = mask(exact).replace(/[^\w.:/-]+/g, '_');
  if (plain === exact && plain.length <= LONGEST.name) return plain;
  const digest = createHash('sha256').update(exact).digest('hex').slice(0, DIGEST_LENGTH);
  return `${plain.slice(0, LONGEST.name - DIGEST_LENGTH - 1)}-${digest}`;
}
