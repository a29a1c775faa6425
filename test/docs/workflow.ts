/** The engine's tables, as the docs show them. */
import { OPERATION_TYPES } from '../../shared/engine/workflow/operation-types.ts';
import { PHASES } from '../../shared/engine/workflow/phases.ts';
import { TRANSITIONS } from '../../shared/engine/workflow/transition.ts';
import { code, table } from './tables.ts';

const DIAGRAM = /^```mermaid\nstateDiagram-v2\n[^`]*```$/m;

/** The architecture page, with its diagram of an operation's stages drawn again. */
export function withStages(page: string) {
  if (!DIAGRAM.test(page)) throw new Error('The architecture page has no state diagram.');
  return page.replace(DIAGRAM, drawStages());
}

function drawStages() {
  const arrows = new Map<string, Set<string>>();
  function draw(source, target, label) {
    const arrow = `${idOf(source)} --> ${idOf(target)}`;
    if (source !== target) arrows.set(arrow, (arrows.get(arrow) ?? new Set<string>()).add(label));
  }
  for (const [event, { from, to, yieldsToCancel }] of Object.entries(TRANSITIONS)) {
    for (const source of from) {
      for (const target of to) draw(source, target, event);
      // A rollback cannot be cancelled.
      if (yieldsToCancel && source !== 'rolling back') draw(source, 'settling', 'a cancel');
    }
  }
  const lines = [...arrows].map(([arrow, events]) => `  ${arrow}: ${[...events].join(', ')}`);
  return ['```mermaid', 'stateDiagram-v2', ...lines, '```'].join('\n');
}

const idOf = (stage) => stage.replaceAll(' ', '_');

export function workflowSections() {
  return [
    '## Transitions',
    'An event that leads nowhere stays in its stage. Where a cancel can win, it leads to `settling` instead.',
    table(
      ['Event', 'From', 'To', 'A cancel can win'],
      Object.entries(TRANSITIONS).map(([event, { from, to, yieldsToCancel }]) => [
        code(event),
        from.join(', '),
        to.join(', '),
        yieldsToCancel ? 'yes' : '',
      ]),
    ),
    '## Phases',
    table(
      ['Phase', 'Track', 'Machines', 'A cancel stops it', 'Deadline'],
      Object.entries(PHASES).map(([phase, { track, states, cancel, deadline }]) => [
        code(phase),
        track,
        Object.keys(states).join(', '),
        cancel,
        deadline ? code(deadline) : '',
      ]),
    ),
    '## Operation types',
    table(
      ['Type', 'Machine', 'Status meanwhile', 'Verifies', 'Waits for the window', 'Refused at once by'],
      Object.entries(OPERATION_TYPES).map(([type, { machine, status, verifies, window, guards = [] }]) => [
        code(type),
        machine,
        code(status),
        verifies,
        window,
        guards.map(code).join(', '),
      ]),
    ),
  ];
}
