import { blockersOf, type Finding, type Readiness } from '../../shared/model/readiness.ts';
import { count, indent, joined, oneLine, paint, type Style } from './text.ts';

const LABELS: Record<Finding['severity'] | 'waived', [Style, string]> = {
  block: ['red', 'Blocks:'],
  waived: ['yellow', 'Waived:'],
  warn: ['yellow', 'Warning:'],
  note: ['dim', 'Note:'],
};

/** One line. It never calls a cluster ready of which a part could not be read. */
function summarizeReadiness(readiness: Readiness): string {
  const { findings, omitted, notChecked } = readiness;
  const blocking = blockersOf(readiness).length;
  const having = (test: (finding: Finding) => boolean): number => findings.filter(test).length;
  const warnings = having(({ severity }) => severity === 'warn') + omitted.warn;
  const waived = having(({ severity, isWaived }) => severity === 'block' && isWaived === true);
  let verdict = paint('green', 'nothing blocks it');
  if (notChecked.length > 0) verdict = paint('yellow', 'not fully checked');
  // Those that are not listed may be waived.
  const atLeast = omitted.block > 0 ? 'at least ' : '';
  if (blocking > 0) verdict = paint('red', `blocked by ${atLeast}${count(blocking, 'finding')}`);
  return joined(', ', [
    verdict,
    waived > 0 && `${waived} waived`,
    warnings > 0 && count(warnings, 'warning'),
  ]);
}

export function renderReadiness(readiness: Readiness, title: string = 'Readiness'): string {
  const { from, to, findings, omitted, notChecked } = readiness;
  const way = to === undefined ? '' : ` for Kubernetes ${from === undefined ? '' : `${from} → `}${to}`;
  const more = Object.values(omitted).reduce((total, amount) => total + amount, 0);
  const lines = [
    ...findings.map(renderFinding),
    more > 0 && paint('dim', `${more} more are not listed.`),
    ...notChecked.map(
      ({ source, reason }) => `${paint('yellow', 'Not checked:')} ${source}: ${oneLine(reason)}`,
    ),
  ];
  return joined('\n', [`${title}${way}: ${summarizeReadiness(readiness)}`, indent(joined('\n', lines))]);
}

function renderFinding({ name, severity, object, evidence, advice, isWaived }: Finding): string {
  const [style, label] = LABELS[isWaived && severity === 'block' ? 'waived' : severity];
  const waiver = severity === 'block' && !isWaived && paint('dim', `To go on all the same: --waive ${name}`);
  return `${paint(style, label)} ${oneLine(object)}\n${indent(joined('\n', [oneLine(evidence), oneLine(advice), waiver]))}`;
}
