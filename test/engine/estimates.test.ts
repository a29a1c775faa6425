import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { parse } from 'yaml';
import { PATHS } from '../../infra/paths.ts';
import { startHarness } from '../support/harness.ts';

it('estimates the steps of k0s, which do their work in `start`, once it has seen them', async () => {
  const slipway = await startHarness({ simulate: ['k0s'] });
  const manifest = parse(readFileSync(join(PATHS.examples, 'k0s', '3-upgrade.yaml'), 'utf8'));
  const estimates = new Map<string, number>();
  slipway.intercept = async (name, _event, invoke) => {
    const result = await invoke();
    const [operation] = name === 'step' ? await slipway.history('edge') : [];
    for (const { title, startedAt, expectedEndAt } of operation?.steps ?? [])
      if (expectedEndAt) estimates.set(title, Date.parse(expectedEndAt) - Date.parse(startedAt!));
    return result;
  };
  const { steps } = await slipway.apply(manifest);
  const took = ({ startedAt, finishedAt }: any) => Date.parse(finishedAt) - Date.parse(startedAt);
  const joining = steps.find(({ title }) => title.startsWith('Join workers'))!;
  expect(estimates.has(joining.title)).toBe(false);

  await slipway.run('delete', 'edge');
  await slipway.apply(manifest);
  expect(estimates.get(joining.title)! / took(joining)).toBeCloseTo(1, 0);
});
