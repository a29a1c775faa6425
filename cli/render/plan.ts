import type { Operation } from '../../shared/model/operation.ts';
import type { Change, Plan } from '../../shared/model/plan.ts';
import { tally } from '../summaries.ts';
import { renderReadiness } from './readiness.ts';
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

export function renderPlan({
  name,
  kind,
  type,
  changes,
  steps,
  hops,
  readiness,
  notes,
  refusal,
}: Plan): string {
  const verdict = type === 'none' ? 'no changes' : paint(type === 'replace' ? 'red' : 'cyan', type);
  const remarks = notes.map((note) => `${paint('yellow', 'Note:')} ${note}`);
  if (refusal !== undefined) remarks.push(`${paint(['red', 'bold'], 'Refused:')} ${refusal}`);

  const heading = `${paint('bold', name)} ${paint('dim', `(${kind})`)}: ${verdict}`;
  const details = joined('\n\n', [
    renderWork({ changes, steps, hops }),
    readiness && renderReadiness(readiness),
    remarks.join('\n'),
  ]);
  return joined('\n', [heading, indent(details)]);
}

/** The changes and the steps of a plan or an operation. */
export function renderWork({
  changes,
  steps,
  hops,
}: Pick<Plan | Operation, 'changes' | 'steps' | 'hops'>): string {
  const versions = hops?.map((hop) => (typeof hop === 'string' ? hop : hop.version));
  const way =
    versions &&
    `It takes ${versions.length} hops, each gated and committed: to ${versions.join(', then ')}.\nThe first hop's steps are listed. Other edits follow the last hop.`;
  const lines = steps.map(
    ({ title, destructive }, index) =>
      `${paint('dim', `${index + 1}.`)} ${title}${destructive ? paint('red', '  (destructive)') : ''}`,
  );
  return joined('\n\n', [changes.map(renderChange).join('\n'), way, lines.join('\n')]);
}

export function renderChange({ path, from, to, effect }: Change): string {
  const [before, after] = [JSON.stringify(from), JSON.stringify(to)];
  let line = `${paint('yellow', '~')} ${path}: ${before} → ${after}`;
  if (from === undefined) line = `${paint('green', '+')} ${path}: ${after}`;
  else if (to === undefined) line = `${paint('red', '-')} ${path}: ${before}`;
  return joined('  ', [line, EFFECTS[effect]]);
}
