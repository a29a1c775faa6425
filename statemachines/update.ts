import type { Story } from './fragments.ts';

/** Changes a cluster in place, stops it or starts it. */
export const update: Story = {
  machine: 'update',
  forward: {
    plan: 'Plan',
    configure: 'Change',
    verify: 'Verify',
  },
  success: 'Updated',
};
