/** Fixes whose absence the simulation has to notice, and the edits that take each one out. */
import type { Rule } from './rules/oracle.ts';

interface Fix {
  readonly fix: string;
  readonly edits: readonly { file: string; from: string; to: string }[];
  /** What breaks without it, and a seed that shows so. */
  readonly rule: Rule;
  readonly seed: number;
}

export const FIXES: Record<string, Fix> = {
  'confirmed-absence': {
    fix: 'a not-found is believed only after the settling time',
    edits: [
      {
        file: 'shared/engine/checks/observation.ts',
        from: 'return missingSince !== undefined &&',
        to: 'return true ||',
      },
    ],
    rule: 'gone means gone (rule 3)',
    seed: 1,
  },
  'unreadable-polls': {
    fix: 'an unreadable poll is polled again',
    edits: [
      {
        file: 'shared/engine/phases/attempt.ts',
        from: 'if (!isTransient && state.startedAt === undefined)',
        to: "if (!isTransient || error.reply === 'unreadable')",
      },
    ],
    rule: 'no rollback without evidence (rules 3 and 7)',
    seed: 29,
  },
  'observed-soak': {
    fix: 'only observed health earns soak time',
    edits: [
      {
        file: 'shared/engine/phases/soak.ts',
        from: 'LONGEST_EARNED_SECONDS = ',
        to: 'LONGEST_EARNED_SECONDS = Infinity * ',
      },
      { file: 'shared/engine/phases/failed-poll.ts', from: 'soak: soak && { earned: soak.earned },', to: '' },
      {
        file: 'shared/engine/workflow/lock.ts',
        from: 'soak: open.soak && { earned: open.soak.earned },',
        to: '',
      },
    ],
    rule: 'a soak is observed (rule 3)',
    seed: 6,
  },
  'bounded-delays': {
    fix: 'deadlines and cancel win over a delay that a vendor asks for',
    edits: [
      {
        file: 'shared/engine/operations/advance.ts',
        from: '&& !isCancelling(open) && pause <= LONGEST_DELAY_SECONDS + 1',
        to: '',
      },
      { file: 'shared/model/errors.ts', from: 'Math.min(seconds, LONGEST_DELAY_SECONDS)', to: 'seconds' },
      {
        file: 'shared/engine/phases/attempt.ts',
        from: 'boundedDelay(retryAfterSeconds) ?? 0, left',
        to: 'retryAfterSeconds ?? 0',
      },
    ],
    rule: 'no stuck lock (rule 7)',
    seed: 46,
  },
  'protected-parts': {
    fix: 'deletion protection refuses any destructive step',
    edits: [
      {
        file: 'shared/engine/policy/guards.ts',
        from: 'steps.find((step) => step.destructive)',
        to: 'undefined',
      },
    ],
    rule: 'protection holds (rule 6)',
    seed: 138,
  },
  'one-person': {
    fix: 'one Identity Center user under two roles is one person',
    edits: [
      {
        file: 'shared/engine/policy/authors.ts',
        from: 'personOf(left) === personOf(right)',
        to: 'left === right',
      },
    ],
    rule: 'approval holds (rule 6)',
    seed: 16,
  },
  'unknown-earns-nothing': {
    fix: 'a check that does not pass earns no soak time',
    edits: [{ file: 'shared/engine/phases/soak.ts', from: '{ earned: before?.earned ?? 0 }', to: 'soak' }],
    rule: 'checks pass before a commit (rule 3)',
    seed: 30,
  },
  'unknown-only-stops': {
    fix: 'checks without a verdict roll nothing back',
    edits: [{ file: 'shared/engine/phases/checks.ts', from: "cause: 'unknown'", to: "cause: 'error'" }],
    rule: 'a check rolls back only at its limit (rule 3)',
    seed: 45,
  },
  'stored-checks': {
    fix: 'the stored checks apply beside the new ones',
    edits: [
      { file: 'shared/engine/upgrade-checks/applicable.ts', from: '[...wanted, ...kept]', to: 'wanted' },
    ],
    rule: 'checks pass before a change (rule 5)',
    seed: 6,
  },
  'still-failing': {
    fix: 'a rollback says so if the application still fails',
    edits: [
      { file: 'shared/engine/phases/soak.ts', from: 'notPassing.length + waived.length === 0', to: 'true' },
    ],
    rule: 'the application is as a rollback says (rule 4)',
    seed: 45,
  },
  'window-for-each-hop': {
    fix: 'a later hop waits for the window too',
    edits: [
      {
        file: 'shared/engine/policy/waiting.ts',
        from: 'if (!window ||',
        to: 'if (!window || record.open.hops?.committed.length ||',
      },
    ],
    rule: 'the window holds (rule 6)',
    seed: 32,
  },
  'listed-hops': {
    fix: 'an upgrade passes through the versions in `via`',
    edits: [{ file: 'shared/engine/planning/hops.ts', from: '[...new Set(via)]', to: '[]' }],
    rule: 'no hop is skipped (rule 5)',
    seed: 5,
  },
  bake: {
    fix: 'a control plane soaks before a node group follows it',
    edits: [{ file: 'shared/engine/phases/checkpoint.ts', from: '({ baked }) => baked', to: '() => false' }],
    rule: 'a bake comes before the nodes (rule 3)',
    seed: 10_054,
  },
  'gated-node-groups': {
    fix: 'the checks pass between two node groups',
    edits: [{ file: 'shared/engine/phases/checkpoint.ts', from: '({ gated }) => gated', to: '() => false' }],
    rule: 'checks pass between node groups (rule 3)',
    seed: 10_054,
  },
  'way-back-after-redeploy': {
    fix: 'an upgrade that is planned again keeps its record of what ran before',
    edits: [
      {
        file: 'shared/engine/drivers/session.ts',
        from: "record.open?.upgrade?.stage === 'begun' ||",
        to: '',
      },
    ],
    rule: 'a rollback is true of the parts (rule 4)',
    seed: 10_054,
  },
};
