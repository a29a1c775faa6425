import type { Story } from './fragments.ts';

/** Creates a cluster, replaces one, or adopts one that exists. */
export const create: Story = {
  machine: 'create',
  forward: {
    plan: 'Plan',
    teardown: 'Remove the cluster being replaced',
    provision: 'Provision',
    configure: 'Configure',
    verify: 'Verify',
  },
  success: 'Created',
};
