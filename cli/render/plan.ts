import type { Change, Plan, Step } from '../../shared/model/plan.ts';
import { tally } from '../summaries.ts';
import { count, indent, joined, paint } from './text.ts';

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
  const outcomes = plans.map(({ type }) => (type === 'none' ? 'unchanged' : `to ${type}`));
  return joined('\n\n', [
    ...blocks,
    plans.length > 1 && `${count(plans.length, 'cluster')}: ${tally(outcomes)}.`,
  ]);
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
  return joined('  ', [line, EFFECTS[effect]]);
}

export function renderStep(
  { title, destructive }: Pick<Step, 'title' | 'destructive'>,
  index: number,
): string {
  return `${paint('dim', `${index + 1}.`)} ${title}${destructive ? paint('red', '  (destructive)') : ''}`;
}
