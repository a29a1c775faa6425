import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { emptyScene } from './scene.ts';

test('the examples end as the demo expects', async () => {
  const { slipway, vendor } = await emptyScene();
  const outcomes: string[] = [];
  for (const name of ['1-create', '2-change', '3-upgrade', '4-failed-upgrade']) {
    if (name.includes('failed')) vendor.faults.arm({ type: 'fail-upgrade' });
    const file = new URL(`../../../examples/tanzu-aks/${name}.yaml`, import.meta.url);
    const { type, status } = await slipway.apply(parse(readFileSync(file, 'utf8')));
    outcomes.push(`${type} ${status}`);
  }
  expect(outcomes).toEqual([
    'create succeeded',
    'update succeeded',
    'upgrade succeeded',
    'upgrade rolled-back',
  ]);
});
