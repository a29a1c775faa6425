import { expect, it } from 'vitest';
import { health } from '../../../shared/kinds/ocean-ecs/health.ts';
import { specSchema } from '../../../shared/kinds/ocean-ecs/spec/spec.ts';
import { BASE } from './fixtures.ts';

const STATUSES = { '+': 'Registered', '.': 'Registering', x: 'Failed' };
const WEEKENDS = {
  scheduled_task: { shutdown_hours: { is_enabled: true, time_windows: ['Fri:20:00-Mon:06:00'] } },
};

function verdict(target: number | undefined, fleet: string, spec = {}, time = '2026-01-07T12:00Z') {
  const instances = fleet.split('').map((mark) => ({ registrationStatus: STATUSES[mark] }));
  const facts = { cluster: { capacity: { target } }, instances, observedAt: Date.parse(time) };
  const progress = health({ spec: specSchema.parse({ ...BASE, ...spec }), observed: { facts } } as any);
  return progress.status === 'pending' && progress.isBusy ? 'busy' : progress.status;
}

it.each([
  [4, '++xx', 'done'],
  [0, '', 'done'],
  [4, '+...', 'busy'],
  [4, '+xxx', 'pending'],
  [10, '+', 'pending'],
  [4, '', 'pending'],
  [4, 'xxxx', 'failed'],
  [undefined, 'xx', 'failed'],
])('a target of %s with the instances %j is %s', (target, fleet, expected) => {
  expect(verdict(target, fleet)).toBe(expected);
});

it('excuses an empty cluster only during its shutdown hours', () => {
  expect(verdict(4, '', WEEKENDS, '2026-01-11T12:00Z')).toBe('done');
  expect(verdict(4, '', WEEKENDS, '2026-01-12T06:00Z')).toBe('pending');
});
