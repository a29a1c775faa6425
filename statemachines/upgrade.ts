import type { Story } from './fragments.ts';

/** Upgrades a cluster. A failure, a missed deadline or a cancel before the commit takes the way back. */
export const upgrade: Story = {
  machine: 'upgrade',
  forward: {
    plan: 'Plan',
    preflight: 'Preflight',
    snapshot: 'Snapshot',
    upgrade: 'Upgrade',
    gate: 'Health gate',
    commit: 'Commit',
    configure: 'Other edits',
    verify: 'Verify',
  },
  back: {
    'plan-rollback': 'Plan the rollback',
    rollback: 'Roll back',
    'rollback-gate': 'Health gate after rollback',
  },
  success: 'Upgraded',
};
