import type { Story } from './fragments.ts';

/** Deletes a cluster, or lets go of one. */
export const remove: Story = {
  machine: 'delete',
  forward: {
    plan: 'Plan',
    teardown: 'Tear down',
    verify: 'Verify that it is gone',
  },
  success: 'Deleted',
};
