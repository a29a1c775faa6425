import type { Operation } from '../../shared/model/operation.ts';
import type { Change, Plan } from '../../shared/model/plan.ts';
import {
  absenceOf,
  CONCERNS,
  isPlan,
  isStillWaiting,
  subjectsOf,
  type Absence,
  type Outcome,
} from '../outcomes.ts';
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

const ABSENCES: Record<Absence, { verdict: string; counted: string }> = {
  isManifestMissing: { verdict: 'no manifest', counted: 'without a manifest' },
  isManifestInDoubt: { verdict: 'its manifest may be unread', counted: 'whose manifest may be unread' },
  isManifestUnselected: {
    verdict: 'its manifest no longer matches the selector',
    counted: 'whose manifest no longer matches',
  },
};

export function renderPlans(outcomes: readonly Outcome[]): string {
  return joined('\n\n', [...outcomes.map(renderPlan), outcomes.length > 1 && summarizePlans(outcomes)]);
}

/** A note that several plans have is shown once, below them all. */
export function renderImportPlans(plans: readonly Plan[]): string {
  const namesWith = (note: string): string[] =>
    plans.filter(({ notes }) => notes.includes(note)).map(({ name }) => name);
  const shared = [...new Set(plans.flatMap(({ notes }) => notes))].filter(
    (note) => namesWith(note).length > 1,
  );
  const remarks = shared.map((note) => {
    const names = namesWith(note);
    return `${paint('yellow', `Note for ${names.length === plans.length ? 'each' : names.join(', ')}:`)} ${note}`;
  });
  const own = plans.map((plan) => ({ ...plan, notes: plan.notes.filter((note) => !shared.includes(note)) }));
  return joined('\n\n', [renderPlans(own), ...remarks]);
}

/** Each cluster counts once before the semicolon: "5 clusters: 4 to update, 1 refused; 2 destructive." */
export function summarizePlans(outcomes: readonly Outcome[]): string {
  const { clusters, files } = subjectsOf(outcomes);
  const words = clusters.map((outcome) => {
    if (outcome.type === 'error') return 'could not be planned';
    const absence = absenceOf(outcome);
    if (absence) return ABSENCES[absence].counted;
    if (CONCERNS.refused(outcome)) return 'refused';
    if (isStillWaiting(outcome)) return 'already waiting';
    return outcome.type === 'none' ? 'unchanged' : `to ${outcome.type}`;
  });
  const destructive = outcomes.filter(CONCERNS.destructive).length;
  return `${joined('; ', [
    clusters.length > 0 && `${count(clusters.length, 'cluster')}: ${tally(words)}`,
    destructive > 0 && `${destructive} destructive`,
    files > 0 && `${count(files, 'file')} could not be read`,
  ])}.`;
}

export function renderPlan(outcome: Outcome): string {
  const heading = `${paint('bold', outcome.name)} ${paint('dim', `(${outcome.kind})`)}: ${verdictOf(outcome)}`;
  return joined('\n', [heading, indent(renderDetails(outcome))]);
}

/** It holds no text of a user's, as Markdown shows it outside code. */
export function verdictOf(outcome: Outcome): string {
  const { type } = outcome;
  if (type === 'error')
    return paint('red', outcome.isNameUnknown ? 'could not be read' : 'could not be planned');
  const absence = absenceOf(outcome);
  if (absence) return paint('yellow', ABSENCES[absence].verdict);
  if (isPlan(outcome) && isStillWaiting(outcome))
    return paint(
      'yellow',
      `${type}, already waiting${outcome.waiting?.isOutdated ? ', and out of date' : ''}`,
    );
  return type === 'none' ? 'no changes' : paint(type === 'replace' ? 'red' : 'cyan', type);
}

export function renderDetails(outcome: Outcome): string {
  if (!isPlan(outcome)) return joined('\n', [outcome.refusal, ...outcome.notes]);
  const { readiness, notes, refusal } = outcome;
  const remarks = notes.map((note) => `${paint('yellow', 'Note:')} ${note}`);
  if (refusal !== undefined) remarks.push(`${paint(['red', 'bold'], 'Refused:')} ${refusal}`);
  return joined('\n\n', [renderWork(outcome), readiness && renderReadiness(readiness), remarks.join('\n')]);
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
