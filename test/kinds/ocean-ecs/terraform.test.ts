/** What running Spot's Terraform provider against the simulator has shown. */
import { describe, expect, test } from 'vitest';
import { importer } from '../../../shared/kinds/ocean-ecs/importer/importer.ts';
import { oceanResource, oceanState } from '../../convert/fixtures/ocean-ecs.ts';
import { stateOf } from '../../convert/fixtures/state.ts';
import { converter } from '../../convert/support.ts';
import { sceneWith } from './scene.ts';

const run = converter();
const WEEKEND = ['Fri:20:00-Mon:06:00'];

test('the empty blocks that the provider sends with every request are accepted, and are not drift', async () => {
  const { alter, plan } = await sceneWith();
  const compute = { instanceTypes: {}, launchSpecification: {} };
  alter({ capacity: {}, compute, logging: {}, scheduling: {}, strategy: {} });
  expect((await plan()).type).toBe('none');
});

test('the simulator adds no autoscaler, cooldown or orientation, which the provider would plan to remove', async () => {
  const { cluster, apply } = await sceneWith();
  expect(cluster().settings.autoScaler).toBeUndefined();
  expect(cluster().settings.strategy.clusterOrientation).toBeUndefined();
  await apply({ autoscaler: { is_enabled: true } });
  expect(cluster().settings.autoScaler).not.toHaveProperty('cooldown');
});

test('were Spot to add them, they would not be drift', async () => {
  const { alter, plan } = await sceneWith();
  alter({ autoScaler: { cooldown: 300 }, strategy: { clusterOrientation: {} } });
  expect((await plan()).type).toBe('none');
});

describe('a switch that the provider sends as false', () => {
  async function specOf(blocks: string) {
    const { spec, problems } = await run({ 'main.tf': oceanResource(blocks) });
    expect(problems).toEqual([]);
    return spec;
  }

  test('is written out when a .tf file leaves it out', async () => {
    const { autoscaler, scheduled_task } = await specOf(`
      autoscaler { is_auto_config = true }
      scheduled_task {
        shutdown_hours { time_windows = ${JSON.stringify(WEEKEND)} }
      }`);
    expect(autoscaler).toEqual({ is_enabled: false, is_auto_config: true });
    expect(scheduled_task).toEqual({ shutdown_hours: { is_enabled: false, time_windows: WEEKEND } });
  });

  test('is not, when its block is empty or absent', async () => {
    expect((await specOf('autoscaler {}')).autoscaler).toEqual({});
    expect((await specOf('')).autoscaler).toBeUndefined();
  });

  test('is written out when state has null for it, as it does until a refresh', async () => {
    const scheduled_task = [{ shutdown_hours: [{ is_enabled: null, time_windows: WEEKEND }], tasks: [] }];
    const { spec } = await run({ state: stateOf(oceanState('o-1', { scheduled_task })) });
    expect(spec.scheduled_task.shutdown_hours.is_enabled).toBe(false);
  });
});

test('an export says what to delete from the generated resource, and what to add', () => {
  const cluster: any = { name: 'orders', status: 'running', outputs: { id: 'o-1' } };
  expect(importer.export(cluster, () => {})).toMatch(
    /^# Delete each attribute that is \[\]\.\n# Add update_policy/m,
  );
});
