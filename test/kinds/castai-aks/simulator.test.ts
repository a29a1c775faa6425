import { expect, it } from 'vitest';
import { begin } from './scene.ts';

it('is changed, upgraded, broken and repaired from outside, and says so', async () => {
  const { vendor, plan, apply, status } = await begin({ agent_version: '1.0.0' });
  const [{ id }] = vendor.clusters();
  expect(vendor.truthOf(id)).toEqual({ version: '1.0.0', condition: 'healthy' });

  vendor.actOutside(id, 'change');
  expect((await plan({ agent_version: '1.0.0' })).changes).toMatchObject([
    { path: 'spec.no_proxy[0]', effect: 'in-place' },
  ]);
  vendor.actOutside(id, 'upgrade');
  expect(vendor.truthOf(id)).toEqual({ version: '1.1.0', condition: 'healthy' });
  await apply({ agent_version: '1.1.0' });
  expect((await plan({ agent_version: '1.1.0' })).type).toBe('none');

  vendor.actOutside(id, 'break');
  expect([vendor.truthOf(id).condition, status().agentStatus]).toEqual(['broken', 'non-responding']);
  vendor.actOutside(id, 'repair');
  expect([vendor.truthOf(id).condition, status().agentStatus]).toEqual([
    expect.not.stringMatching('broken'),
    'online',
  ]);
});
