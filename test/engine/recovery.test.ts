import { describe, expect, it } from 'vitest';
import { AwsError } from '../../infra/local/clients.ts';
import { WAITS_PER_EXECUTION } from '../../shared/engine/executions/control.ts';
import { MAX_RESUMES } from '../../shared/engine/executions/recovery.ts';
import { TransientError } from '../../shared/model/errors.ts';
import { startToy, startToyWith, toy } from './toy.ts';

const isStep = (event) => event.task === 'advance';

describe.each([
  ['create', startToy, toy({ nodes: 3 }), 'succeeded', ['create', 'scale 3']],
  ['replace', startToyWith, toy({ zone: 'b' }), 'succeeded', ['delete', 'create', 'scale 1']],
  ['upgrade', startToyWith, toy({ version: 2, nodes: 3 }), 'succeeded', ['version 2', 'scale 2']],
  ['failed upgrade', startToyWith, toy({ version: 9 }), 'rolled-back', ['version 9', 'version 1']],
])('%s', (_name, start, manifest, status, sent) => {
  async function play(disturb) {
    const { slipway, world } = await start();
    Object.assign(world, { brokenVersion: 9, busySeconds: 1 });
    disturb(slipway);
    const put = () =>
      slipway.request('PUT', '/v1/clusters/one?replace=true', manifest, { 'idempotency-key': 'k' });
    const first = await put();
    const operation = await slipway.finished((first.status === 202 ? first : await put()).body);
    await slipway.close();
    return { status: operation.status, sent: world.sent, steps: operation.steps.length };
  }

  it.each(['before', 'after'])('ends the same after a crash %s each write to the table', async (when) => {
    const reference = await play(() => undefined);
    expect(reference).toMatchObject({ status, sent });
    for (let target = 1, writes = Infinity; writes >= target - 1; target += 1) {
      writes = 0;
      const result = await play((slipway) => {
        slipway.interceptAws = async (_service, action, _input, call) => {
          if (action !== 'PutItem' || (writes += 1) !== target) return call();
          if (when === 'after') await call();
          throw new Error('The function crashed.');
        };
      });
      expect(result, `write ${target}`).toEqual(reference);
    }
  });

  it('ends the same when the reply to every write is lost and the SDK repeats it', async () => {
    const result = await play((slipway) => {
      slipway.interceptAws = async (_service, action, _input, call) => (
        action === 'PutItem' && (await call()),
        call()
      );
    });
    expect(result).toMatchObject({ status, sent });
  });

  it('ends the same when every step runs twice at once', async () => {
    const result = await play((slipway) => {
      slipway.intercept = async (name, _event, invoke) =>
        name === 'step' ? (await Promise.all([invoke(), invoke()]))[1] : invoke();
    });
    expect(result).toMatchObject({ status, sent });
  });
});

describe('an unknown outcome', () => {
  it('holds back the repeat until a late effect has had time to show', async () => {
    const { slipway, world } = await startToyWith();
    let landsAt = Infinity;
    world.afterSend = () => {
      world.cluster.nodes = 1;
      landsAt = slipway.clock.after(80);
      throw new TransientError('The connection was cut.');
    };
    slipway.once(
      () => slipway.clock.now() >= landsAt,
      () => (world.cluster.nodes += 2),
    );
    expect((await slipway.apply(toy({ nodes: 3 }))).status).toBe('succeeded');
    expect(world.sent).toEqual(['scale 2']);
  });

  it('holds back a cancel too, and the cluster that the lost create made is not orphaned', async () => {
    const { slipway, world } = await startToy();
    let sentAt = 0;
    world.afterSend = async () => {
      world.afterSend = () => undefined;
      sentAt = slipway.clock.now();
      await slipway.call('POST', 'clusters/one/cancel');
      throw new TransientError('The connection was cut.');
    };
    const operation = await slipway.apply(toy());
    expect(operation.status).toBe('cancelled');
    expect(Date.parse(operation.finishedAt!) - sentAt).toBeGreaterThanOrEqual(90_000);
    await slipway.run('delete', 'one');
    expect(world.cluster).toBeUndefined();
  });

  it('sends nothing when the intent was recorded too late', async () => {
    const { slipway, world } = await startToyWith();
    let sentWhenLate;
    slipway.interceptAws = async (_service, _action, input, call) => {
      if (!input.Item?.open?.M.intent || sentWhenLate) return call();
      slipway.pass(11);
      slipway.once(isStep, () => (sentWhenLate = [...world.sent]));
      return call();
    };
    expect((await slipway.apply(toy({ nodes: 2 }))).status).toBe('succeeded');
    expect(sentWhenLate).toEqual([]);
  });
});

describe('the tick', () => {
  it('does not repeat an event that a running Task has published', async () => {
    const { slipway, driver } = await startToyWith();
    slipway.events.length = 0;
    const { observe } = driver;
    driver.observe = async (context) => {
      driver.observe = observe;
      slipway.pass(2);
      await slipway.tick();
      return observe(context);
    };
    await slipway.apply(toy({ nodes: 2 }));
    expect(slipway.events.map(({ type }) => type)).toEqual(['operation.started', 'operation.finished']);
  });

  function crashSteps(slipway, times = Infinity) {
    let crashes = 0;
    slipway.intercept = async (_name, event, invoke) => {
      if (isStep(event) && event.phase !== 'plan' && crashes++ < times) throw new Error('Out of memory.');
      return invoke();
    };
  }

  it('starts an execution that the API could not', async () => {
    const { slipway } = await startToy();
    slipway.interceptAws = async (service, _action, _input, call) => {
      if (service === 'sfn') throw new AwsError('ExecutionLimitExceeded', 'Too many.');
      return call();
    };
    const accepted = await slipway.submit(toy());
    slipway.interceptAws = undefined;
    expect((await slipway.finished(accepted)).status).toBe('succeeded');
  });

  it('resumes an upgrade whose execution failed, without rolling it back', async () => {
    const { slipway, world } = await startToyWith();
    crashSteps(slipway, 10);
    expect((await slipway.apply(toy({ version: 2 }))).status).toBe('succeeded');
    expect(world.sent).toEqual(['version 2']);
  });

  it('gives up after a bounded number of resumes, says why, and unlocks', async () => {
    const { slipway } = await startToyWith();
    crashSteps(slipway);
    const { status, error } = await slipway.apply(toy({ nodes: 2 }));
    expect(status).toBe('failed');
    expect(error).toMatch(new RegExp(`lost ${MAX_RESUMES + 1} executions.*Out of memory`));
    slipway.intercept = undefined;
    expect((await slipway.run('retry', 'one')).status).toBe('succeeded');
  });

  it('does not take a throttled response to mean that the execution is gone', async () => {
    const { slipway, world } = await startToyWith();
    let report;
    let untouched;
    slipway.once(
      () => world.sent.length > 0,
      async () => {
        const before = await slipway.items();
        slipway.interceptAws = async (service, _action, _input, call) => {
          if (service === 'sfn') throw new AwsError('ThrottlingException', 'Rate exceeded.');
          return call();
        };
        report = await slipway.tick();
        slipway.interceptAws = undefined;
        untouched = JSON.stringify(await slipway.items()) === JSON.stringify(before);
      },
    );
    expect((await slipway.apply(toy({ nodes: 2 }))).status).toBe('succeeded');
    expect([report.errors, untouched]).toEqual([1, true]);
  });

  it('leaves a superseded execution unable to write or send', async () => {
    const { slipway, world } = await startToyWith();
    let oldTicket;
    slipway.intercept = async (_name, event: any, invoke) => {
      if (event.phase !== 'configure') return invoke();
      const { cluster, operation, epoch } = event.control;
      oldTicket ??= { cluster, operation, epoch };
      throw new Error('Out of memory.');
    };
    await slipway.submit(toy({ nodes: 2 }));
    await slipway.idle();
    slipway.pass(60);
    await slipway.tick();
    await slipway.idle();

    slipway.intercept = undefined;
    const before = await slipway.items();
    const redriven = await slipway.execute('update', { resume: oldTicket });
    expect(JSON.parse(redriven.output!).status).toBe('continued');
    expect(await slipway.items()).toEqual(before);
    expect(world.sent).toEqual([]);
  });
});

describe('a long operation', () => {
  it('moves to a fresh execution before its history is full, and writes nothing while it waits', async () => {
    const { slipway, world } = await startToyWith();
    const epochs = new Map<number, number>();
    let writes = 0;
    slipway.intercept = (_name, event: any, invoke) => {
      if (isStep(event)) epochs.set(event.control.epoch, (epochs.get(event.control.epoch) ?? 0) + 1);
      return invoke();
    };
    slipway.interceptAws = (_service, action, _input, call) => (
      (writes += Number(action === 'PutItem')),
      call()
    );
    world.busySeconds = (WAITS_PER_EXECUTION + 900) * 24;
    expect((await slipway.apply(toy({ addons: ['dns'] }))).status).toBe('succeeded');
    expect(epochs.size).toBe(2);
    expect(Math.max(...epochs.values()) * 9).toBeLessThan(25_000);
    expect([...epochs.values()].reduce((sum, steps) => sum + steps) * 9).toBeGreaterThan(25_000);
    expect(writes).toBeLessThan(25);
  });

  it('is planned again when Slipway is redeployed with a new driver', async () => {
    const { slipway, world, driver } = await startToyWith();
    slipway.once(
      () => world.sent.length > 0,
      () => {
        const plan = driver.plan.apply;
        driver.version = 2;
        driver.actions = { version: driver.actions.version, resize: driver.actions.scale };
        driver.plan.apply = (input) => {
          const { steps, changes } = plan(input);
          return {
            changes,
            steps: steps.map((step) => ({ ...step, action: step.action.replace('scale', 'resize') })),
          };
        };
      },
    );
    expect(await slipway.apply(toy({ version: 2, nodes: 3 }))).toMatchObject({
      status: 'succeeded',
      steps: [{ title: 'version' }, { title: 'scale' }],
    });
    expect(world.sent).toEqual(['version 2', 'scale 2']);
  });

  it('keeps a step of the upgrade before the gate, though the new plan calls it an edit', async () => {
    const { slipway, world, driver, step } = await startToyWith();
    const plan = driver.plan.apply;
    driver.plan.apply = (input) => {
      const { steps, changes } = plan(input);
      if (world.cluster.addons.includes('roll')) return { changes: [], steps };
      const isUpgrade = steps.some(({ phase }) => phase === 'upgrade');
      const roll = step(isUpgrade ? 'upgrade' : 'configure', 'addon', 'roll');
      const rest = steps.filter(({ phase }) => phase !== 'upgrade');
      return { changes, steps: isUpgrade ? [steps[0], roll, ...rest] : [...rest, roll] };
    };
    slipway.once(
      () => world.sent.length > 0,
      () => (driver.version = 2),
    );
    const { status, steps } = await slipway.apply(toy({ version: 2, nodes: 3 }));
    expect(status).toBe('succeeded');
    expect(steps.map(({ phase, title }) => `${phase} ${title}`)).toEqual([
      'upgrade version',
      'upgrade addon',
      'configure scale',
    ]);
  });

  it('needs attention when the new driver would add a destructive step', async () => {
    const { slipway, world, driver, step } = await startToyWith();
    slipway.once(
      () => world.sent.length > 0,
      () => {
        driver.version = 2;
        driver.plan.apply = () => ({
          changes: [],
          steps: [step('configure', 'delete', undefined, { destructive: true })],
        });
      },
    );
    expect(await slipway.apply(toy({ nodes: 3 }))).toMatchObject({
      status: 'needs-attention',
      error: expect.stringContaining('adds a destructive step'),
    });
    expect(world.sent).toEqual(['scale 2']);
  });
});
