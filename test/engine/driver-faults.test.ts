/** A driver's mistake is named as the driver's, and harms neither its cluster's record nor any other cluster. */
import { describe, expect, it } from 'vitest';
import * as z from 'zod';
import { startToy, startToyWith, toy } from './toy.ts';

/** Passes the result of one of the driver's methods through `change`. Returns the function that repairs it. */
function alter(owner, method, change) {
  const original = owner[method];
  owner[method] = (...input) => {
    const result = original(...input);
    return result instanceof Promise ? result.then(change) : change(result);
  };
  return () => (owner[method] = original);
}

const observing = (more) => (driver) => alter(driver, 'observe', (seen) => seen && { ...seen, ...more });
const planning = (change) => (driver) =>
  alter(driver.plan, 'apply', (plan) => ({ ...plan, steps: change(plan.steps) }));
const withEach = (more) => planning((steps) => steps.map((step) => ({ ...step, ...more })));

describe('an invalid result', () => {
  it.each([
    ['a numeric id', observing({ id: 7 }), 'from observe: id: must be text, not a number'],
    ['a numeric version', observing({ version: 2 }), 'from observe: version: must be text'],
    ['an unknown power', observing({ power: 'on' }), 'from observe: power: must be one of running'],
    ['no outputs', observing({ outputs: undefined }), 'from observe: outputs: is required'],
    ['an output that is not JSON', observing({ outputs: { size: 1n } }), 'outputs.size: must be JSON'],
    [
      'null for no cluster',
      (driver) => alter(driver, 'observe', () => null),
      'from observe: must be a mapping',
    ],
    ['no plan', (driver) => alter(driver.plan, 'apply', () => undefined), 'from plan.apply: is required'],
    ['a misspelt phase', withEach({ phase: 'configuer' }), 'steps[0].phase: must be one of provision'],
    ['a phase of the engine', withEach({ phase: 'rollback' }), 'steps[0].phase: must be one of provision'],
    ['an unknown action', withEach({ action: 'toString' }), 'the action "toString", which it does not have'],
    ['steps out of order', planning((steps) => steps.toReversed()), '"version" out of the order of phases'],
  ])('is refused in a plan and an apply, and leaves the cluster usable: %s', async (_what, spoil, cause) => {
    const { slipway, world, driver } = await startToyWith();
    const repair = spoil(driver);
    const changed = toy({ version: 2, nodes: 2 });
    await expect(slipway.plan(changed)).rejects.toThrow(cause);
    const { status, error } = await slipway.apply(changed);
    expect([status, world.sent]).toEqual(['failed', []]);
    expect(error).toContain('The toy driver');
    expect(error).toContain(cause);

    repair();
    expect((await slipway.call('GET', 'clusters')).items).toHaveLength(1);
    expect((await slipway.apply(changed)).status).toBe('succeeded');
  });

  it.each([
    ['start', { status: 'ok' }, 'status: must be a result whose status is started, done, pending or failed'],
    ['check', { status: 'failed' }, 'reason: is required (text)'],
  ])('of an action’s %s ends the operation', async (method, result, cause) => {
    const { slipway, driver } = await startToyWith();
    alter(driver.actions.scale, method, () => result);
    expect(await slipway.apply(toy({ nodes: 2 }))).toMatchObject({
      status: 'failed',
      error: expect.stringContaining(`from actions.scale.${method}: ${cause}`),
    });
  });

  it('of the health check rolls nothing back, and calls nothing unhealthy', async () => {
    const { slipway, world } = await startToyWith();
    world.afterSend = () => (world.health = () => true as any);
    const { status, error } = await slipway.apply(toy({ version: 2 }));
    expect([status, world.sent]).toEqual(['needs-attention', ['version 2']]);
    expect(error).toMatch(/state is unknown.*invalid result from health/);
    expect((await slipway.call('GET', 'clusters/one')).health.status).toBe('unknown');
  });
});

describe('state that the driver’s own schema rejects', () => {
  const state = z.object({ id: z.string().optional() });

  it('is not stored, and the call that it followed still counts', async () => {
    const { slipway, world, driver } = await startToy();
    driver.state = state;
    const { start } = driver.actions.create;
    driver.actions.create.start = (context, goal) => {
      world.afterSend = (what) => what === 'create' && context.saveState({ id: 42 });
      return start(context, goal);
    };
    const { status, error } = await slipway.apply(toy());
    expect(status).toBe('failed');
    expect(error).toContain('Its state schema rejects the update: id: must be text, not a number.');
    expect(error).not.toContain('Nothing was changed');

    expect((await slipway.apply(toy())).status).toBe('succeeded');
    expect(world.sent).toEqual(['create', 'scale 1']);
  });

  it('is named when a later driver cannot read it', async () => {
    const { slipway, driver } = await startToyWith();
    driver.state = z.object({ region: z.string() });
    expect((await slipway.apply(toy({ nodes: 2 }))).error).toContain(
      'The toy driver cannot read its stored state: region: is required (text).',
    );
  });
});

it('masks a connection’s credential in outputs and in the titles of steps', async () => {
  const key = 'the-key-to-the-toy-box';
  const { slipway, driver } = await startToyWith();
  observing({ outputs: { url: `https://toys.example/?key=${key}` } })(driver);
  withEach({ title: `Scale with ${key}` })(driver);
  const { steps } = await slipway.apply(toy({ nodes: 2 }));
  expect(steps[0].title).toBe('Scale with [redacted]');
  expect((await slipway.call('GET', 'clusters/one')).outputs).toEqual({
    url: 'https://toys.example/?key=[redacted]',
  });
});
