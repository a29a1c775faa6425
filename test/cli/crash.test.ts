import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { PATHS } from '../../infra/paths.ts';
import { scratchFolder } from './files.ts';
import { serve, slipway, spawnSlipway } from './process.ts';

const home = scratchFolder().path('home');
const example = (name: string) => join(PATHS.examples, 'hopsworks', `${name}.yaml`);
const json = async (...args: string[]) => (await slipway(home, [...args, '-o', 'json'])).json();

/** Slow enough that a step is still under way when the signal arrives. */
const TIME_SCALE = 6;

test('after kill -9 in the middle of a create, a scale-out and an upgrade, each finishes by itself', async () => {
  let service = await serve(home, TIME_SCALE);
  onTestFinished(async () => {
    await service.stop('SIGKILL');
  });

  /** Returns the changes that the vendor was asked for after the restart. */
  async function applyThroughCrash(name: string, moment: RegExp) {
    const applying = spawnSlipway(home, ['apply', '-f', example(name), '--yes', '-o', 'json']);
    onTestFinished(() => void applying.child.kill());
    await applying.printed('stderr', moment);
    await service.stop('SIGKILL');
    await applying.printed('stderr', /not responding/);
    service = await serve(home, TIME_SCALE);

    // The command that started the operation sees it through, although the service has a new port.
    const applied = await applying.finished;
    expect(applied.json()).toMatchObject([{ status: 'succeeded' }]);
    expect(await json('plan', '-f', example(name))).toMatchObject([{ type: 'none', steps: [] }]);

    const { clusters, calls } = await json('sandbox', 'show', 'hopsworks');
    expect(clusters).toMatchObject([{ name: 'features' }]);
    return calls.filter(({ mutating }) => mutating).map(({ summary }) => summary);
  }

  expect(
    await applyThroughCrash('1-create', /› Create the cluster.*: (pending|\S*initializing|starting)/),
  ).toEqual([]);
  expect(await applyThroughCrash('2-change', /› Bring the workers up.*: worker-/)).toEqual([]);
  // An upgrade ends without workers, so they are added once more: once.
  expect(await applyThroughCrash('3-upgrade', /› Upgrade to.*between/)).toEqual([
    expect.stringMatching(/^POST .*\/workers$/),
  ]);
});
