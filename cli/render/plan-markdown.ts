/** Plans as a pull request's comment. Whatever a user or a vendor wrote is inside code, where it is only text. */
import { stripVTControlCharacters } from 'node:util';
import { shorten } from '../../shared/model/errors.ts';
import { destroys } from '../effects.ts';
import { CONCERNS, isMissing, isPlan, subjectsOf, type Outcome } from '../outcomes.ts';
import { renderDetails, summarizePlans, verdictOf } from './plan.ts';
import { count, joined, oneLine } from './text.ts';

/** GitHub takes 65,536 characters. This leaves room for the closing note, and for a job's own words. */
const MAX_BYTES = 60_000;
const BRIEF_LENGTH = 600;
const SEPARATOR = '\n\n';

/** One cluster, or the list of those that are unchanged. */
interface Section {
  /** Shown if there is no room for `full`. */
  readonly brief: string;
  readonly full: string;
}

export function renderPlansAsMarkdown(outcomes: readonly Outcome[], warnings: readonly string[]): string {
  const head = joined(SEPARATOR, [
    '### Slipway plan',
    `**${summarizePlans(outcomes)}**`,
    ...warnings.map((warning) => `**Warning:**\n${codeBlock(shorten(warning, BRIEF_LENGTH))}`),
  ]);
  const isQuiet = (outcome: Outcome): boolean =>
    rankOf(outcome) === RANKS.length && outcome.notes.length === 0;
  const listed = outcomes.filter((outcome) => !isQuiet(outcome)).sort((a, b) => rankOf(a) - rankOf(b));
  const sections = listed.map(sectionOf);
  const quiet = outcomes.filter(isQuiet).map(({ name }) => name);
  if (quiet.length > 0) {
    const names = `<details><summary>${quiet.length} unchanged</summary>\n\n${codeBlock(quiet.join('\n'))}\n\n</details>`;
    sections.push({ brief: `${quiet.length} unchanged.`, full: names });
  }

  const shown = fit(sections, MAX_BYTES - bytesOf(head));
  const { clusters, files } = subjectsOf(listed.slice(shown.length));
  const leftOut = joined(' and ', [
    clusters.length > 0 && count(clusters.length, 'cluster'),
    files > 0 && count(files, 'file'),
  ]);
  const isWhole = sections.every(({ full }, index) => shown[index] === full);
  const note =
    `**This is shortened to fit in a comment${leftOut && `, and leaves out ${leftOut}`}.** ` +
    'The counts at the top cover all. Run `slipway plan` to see everything.';
  return joined(SEPARATOR, [head, ...shown, !isWhole && note]);
}

/** What a reviewer most needs to see comes first, and so is the last to be left out. */
const RANKS: ((outcome: Outcome) => boolean)[] = [
  CONCERNS.destructive,
  CONCERNS.refused,
  ({ type }) => type === 'error',
  ({ type }) => type !== 'none',
  isMissing,
];

function rankOf(outcome: Outcome): number {
  const rank = RANKS.findIndex((applies) => applies(outcome));
  return rank < 0 ? RANKS.length : rank;
}

/** As many sections as fit in brief and then, in the room that is left, as many of those as fit in full. */
function fit(sections: readonly Section[], maxBytes: number): string[] {
  if (sections.reduce((sum, { full }) => sum + bytesOf(full), 0) <= maxBytes)
    return sections.map(({ full }) => full);
  let room = maxBytes;
  function take(bytes: number): boolean {
    if (bytes > room) return false;
    room -= bytes;
    return true;
  }
  const end = sections.findIndex(({ brief }) => !take(bytesOf(brief)));
  return sections
    .slice(0, end < 0 ? undefined : end)
    .map(({ brief, full }) => (take(bytesOf(full) - bytesOf(brief)) ? full : brief));
}

function sectionOf(outcome: Outcome): Section {
  const verdict = joined(', ', [
    stripVTControlCharacters(verdictOf(outcome)),
    CONCERNS.destructive(outcome) && '**destructive**',
    CONCERNS.refused(outcome) && '**refused**',
  ]);
  const heading = `#### ${codeSpan(outcome.name)} (${codeSpan(outcome.kind)}): ${verdict}`;
  const withDetails = (text: string): string =>
    joined('\n', [heading, text !== '' && codeBlock(text, 'diff')]);
  return { brief: withDetails(essenceOf(outcome)), full: withDetails(detailsOf(outcome)) };
}

/** What it destroys, and why it is refused. */
function essenceOf(outcome: Outcome): string {
  if (!isPlan(outcome)) return shorten(outcome.refusal ?? '', BRIEF_LENGTH);
  const { changes, steps, refusal } = outcome;
  const losses = [
    ...changes
      .filter((change) => destroys({ type: 'update', changes: [change], steps: [] }))
      .map(({ path }) => path),
    ...steps.filter(({ destructive }) => destructive).map(({ title }) => title),
  ];
  return joined('\n', [
    losses.length > 0 && shorten(`Destructive: ${losses.join('; ')}`, BRIEF_LENGTH),
    refusal !== undefined && shorten(`Refused: ${refusal}`, BRIEF_LENGTH),
  ]);
}

function detailsOf(outcome: Outcome): string {
  return stripVTControlCharacters(renderDetails(outcome));
}

function bytesOf(section: string): number {
  return Buffer.byteLength(section + SEPARATOR);
}

function codeBlock(text: string, language: string = ''): string {
  // Only a line of backticks can close a block, and only if it is indented by less than four spaces.
  return `\`\`\`${language}\n${text.replace(/^(?=[ \t]*```)/gm, '    ')}\n\`\`\``;
}

/** Only a file's name can hold a backtick, which would end the span. */
function codeSpan(text: string): string {
  return `\`${oneLine(text).replaceAll('`', "'")}\``;
}
