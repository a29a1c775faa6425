import type { Change, Plan, Step } from '../../shared/model/plan.ts';
import { count, indent, paint } from './text.ts';

const EFFECTS: Record<Change['effect'], string | undefined> = {
  'in-place': undefined,
  restart: paint('yellow', '(needs a restart)'),
  upgrade: paint('cyan', '(upgrade)'),
  delete: paint('red', '(destroys this part)'),
  recreate: paint('red', '(destroys and recreates this part)'),
  replace: paint('red', '(destroys and recreates the cluster)'),
};

export function renderPlans(plans: readonly Plan[]): string {
  const blocks = plans.map(renderPlan);
  return (plans.length > 1 ? [...blocks, renderTally(plans)] : blocks).join('\n\n');
}

export function renderPlan({ name, kind, type, changes, steps, notes, refusal }: Plan): string {
  const verdict = type === 'none' ? 'no changes' : paint(type === 'replace' ? 'red' : 'cyan', type);
  const remarks = notes.map((note) => `${paint('yellow', 'Note:')} ${note}`);
  if (refusal !== undefined) remarks.push(`${paint(['red', 'bold'], 'Refused:')} ${refusal}`);

  const heading = `${paint('bold', name)} ${paint('dim', `(${kind})`)}: ${verdict}`;
  const sections = [changes.map(renderChange), steps.map(renderStep), remarks]
    .filter((lines) => lines.length > 0)
    .map((lines) => indent(lines.join('\n')));
  return sections.length === 0 ? heading : `${heading}\n${sections.join('\n\n')}`;
}

export function renderChange({ path, from, to, effect }: Change): string {
  const [before, after] = [JSON.stringify(from), JSON.stringify(to)];
  let line = `${paint('yellow', '~')} ${path}: ${before} → ${after}`;
  if (from === undefined) line = `${paint('green', '+')} ${path}: ${after}`;
  else if (to === undefined) line = `${paint('red', '-')} ${path}: ${before}`;
  return [line, EFFECTS[effect]].filter(Boolean).join('  ');
}

export function renderStep(
  { title, destructive }: Pick<Step, 'title' | 'destructive'>,
  index: number,
): string {
  return `${paint('dim', `${index + 1}.`)} ${title}${destructive ? paint('red', '  (destructive)') : ''}`;
}

/** Such as "3 clusters: 2 to create, 1 unchanged." */
function renderTally(plans: readonly Plan[]): string {
  const outcomes = plans.map(({ type }) => (type === 'none' ? 'unchanged' : `to ${type}`));
  const tally = [...new Set(outcomes)].map(
    (outcome) => `${outcomes.filter((other) => other === outcome).length} ${outcome}`,
  );
  return `${count(plans.length, 'cluster')}: ${tally.join(', ')}.`;
}
