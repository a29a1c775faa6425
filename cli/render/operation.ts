import { spellAuthor } from '../../shared/model/attribution.ts';
import { shorten } from '../../shared/model/errors.ts';
import { flagsOf, kindFlagsIn } from '../../shared/model/flags.ts';
import type { Flags } from '../../shared/model/services.ts';
import type { Operation } from '../../shared/model/operation.ts';
import type { Rollout } from '../../shared/model/rollout.ts';
import { hasPlan, wasRefused } from '../effects.ts';
import { KINDS } from '../kinds.ts';
import { changedPaths, DECISIONS, type Decision } from '../summaries.ts';
import { renderWork } from './plan.ts';
import { markOf, paintStatus } from './status.ts';
import { ago, elapsed, facts, indent, joined, moment, oneLine, paint, table } from './text.ts';

export const OUTCOMES: Record<Operation['status'] | Rollout['status'], string> = {
  preview: 'has not started',
  waiting: 'is waiting',
  running: 'is running',
  succeeded: 'succeeded',
  failed: 'failed',
  halted: 'halted',
  'rolled-back': 'was rolled back',
  'needs-attention': 'needs attention',
  cancelled: 'was cancelled',
};

/** How an operation ended or, if it has not, how to go on following it. */
export function renderOutcome(operation: Operation): string {
  const { id, cluster, type, status, createdAt, finishedAt } = operation;
  const duration = finishedAt === undefined ? '' : ` after ${elapsed(createdAt, finishedAt)}`;
  const words =
    operation.rejectedBy !== undefined && status === 'cancelled' ? 'was rejected' : OUTCOMES[status];
  const outcome = `${type} ${paintStatus(status, words)}${duration}`;
  const heading = `${markOf(status)} ${paint('bold', cluster)}: ${outcome} ${paint('dim', `(${id})`)}`;
  const hops = renderHops(operation);
  return joined('\n', [heading, indent(joined('\n', [hops && `Hops: ${hops}`, detailOf(operation)]))]);
}

function renderHops({ hops }: Operation): string | undefined {
  return hops?.map(({ version, status }) => `${version} ${paintStatus(status)}`).join(', ');
}

function detailOf(operation: Operation): string | undefined {
  const { cluster, status, error } = operation;
  if (status === 'running') return `Follow it with \`slipway wait ${cluster}\`.`;
  if (status === 'waiting') return renderWait(operation);
  if (!wasRefused(operation) || !hasPlan(operation)) return error;
  return `${error}\n\nThe plan that was refused:\n${indent(renderWork(operation))}`;
}

/** What an operation is waiting for, and what ends the wait. */
export function renderWait({ cluster, waiting, requestedBy, onBehalfOf, hops }: Operation): string {
  const isRollouts = requestedBy.startsWith('rollout:');
  if (waiting?.for !== 'window') {
    const authors = joined(' and ', [!isRollouts && requestedBy, onBehalfOf]);
    return `It needs approval: someone other than ${authors || requestedBy} runs \`slipway approve ${cluster}\`.`;
  }
  const subject = hops?.some(({ status }) => status === 'committed') ? 'The next hop' : 'It';
  return (
    `${subject} starts when the maintenance window opens${waiting.until ? `, at ${moment(waiting.until)}` : ''}.\n` +
    `To go sooner, ${isRollouts ? 'run `slipway apply --now` on a manifest that has this change' : 'ask for the same change again with --now'}. An approval is kept.`
  );
}

/** A proposal such as "delete edge", followed by what its flags allow. */
export function withOverrides(proposal: string, flags: Flags): string {
  return [proposal, ...overridesOf(flags)].join(', ');
}

function overridesOf(flags: Flags): string[] {
  return [
    flags.restoreBackup &&
      'restoring the backup from before the upgrade if need be, which loses later writes',
    // The service may have kinds that this command lacks, and an approver must see their flags too.
    ...kindFlagsIn(flags).map(
      ([name, values]) =>
        flagsOf(KINDS).get(name)?.describe(values) ?? `with ${name} ${values.join(' and ')}`,
    ),
    flags.waive && `waiving ${flags.waive.join(' and ')}`,
    flags.now && 'without waiting for a maintenance window',
    flags.supersede && 'in place of any different change that is waiting',
  ].filter((override) => typeof override === 'string');
}

/** All that an approver agrees to. */
export function renderRequest(operation: Operation): string {
  const { cluster, type } = operation;
  const summary = facts(requestFacts(operation));
  const sections = [summary, renderWork(operation)];
  return `${paint('bold', cluster)}: ${paint('cyan', type)}\n${indent(joined('\n\n', sections))}`;
}

export function requestFacts(operation: Operation): Record<string, string | undefined> {
  const { createdAt, message, approvedBy, decisions = [], flags = {}, waiting } = operation;
  return {
    'Asked by': `${authorOf(operation)}, ${ago(createdAt)}`,
    Message: message && oneLine(message),
    'Approved by': approvedBy && oneLine(approvedBy),
    Decisions: decisions.map((each) => oneLine(`${spellDecision(each)} (${ago(each.at)})`)).join('; '),
    Overrides: overridesOf(flags).join('; '),
    Digest: waiting?.digest,
  };
}

export function renderHistory(operations: readonly Operation[]): string {
  return table(
    ['OPERATION', 'TYPE', 'STATUS', 'STARTED', 'TOOK', 'BY', 'APPROVED BY', 'FLAGS', 'DETAIL', 'MESSAGE'],
    operations.map((operation) => [
      operation.id,
      operation.type,
      paintStatus(operation.status),
      ago(operation.createdAt),
      operation.finishedAt === undefined ? '' : elapsed(operation.createdAt, operation.finishedAt),
      authorOf(operation),
      oneLine(operation.approvedBy ?? ''),
      oneLine(spellFlags(operation.flags ?? {})),
      shorten(oneLine(remarkOn(operation)), 60),
      shorten(oneLine(operation.message ?? ''), 60),
    ]),
  );
}

function authorOf({ requestedBy, onBehalfOf }: Operation): string {
  return oneLine(spellAuthor(requestedBy, onBehalfOf));
}

export function spellDecision({ action, by, onBehalfOf, message }: Decision): string {
  return joined(': ', [`${DECISIONS[action]} by ${spellAuthor(by, onBehalfOf)}`, message]);
}

export function spellFlags(flags: Flags): string {
  const options = kindFlagsIn(flags).flatMap(([name, values]) =>
    values.map((value) => `--${flagsOf(KINDS).get(name)?.option ?? name} ${value}`),
  );
  const waivers = flags.waive?.map((name) => `--waive ${name}`) ?? [];
  return joined(' ', [
    flags.now && '--now',
    flags.supersede && '--supersede',
    flags.restoreBackup && '--restore-backup',
    ...waivers,
    ...options,
  ]);
}

function remarkOn(operation: Operation): string {
  const { waiting, error } = operation;
  if (!waiting) return error ?? changedPaths(operation);
  return waiting.until === undefined ? `for ${waiting.for}` : `for its window, at ${moment(waiting.until)}`;
}
