/** Operations that are cancelled, lose replies or meet outages end as if they had not. */
import { describe, expect, it } from 'vitest';
import type { FaultRequest, FaultType } from '../../../shared/model/faults.ts';
import type { Call } from '../../../shared/model/simulator.ts';
import { beginFor, FLOWS, type Flow } from './flows.ts';
import { expectStatus, type Conformance, type Scene } from './scene.ts';

/** More than the number of calls in any flow. */
const ALWAYS = 1000;
const LAGS: FaultRequest[] = [
  { type: 'lagging-list', times: ALWAYS, seconds: 45 },
  { type: 'stale-reads', times: ALWAYS, seconds: 20 },
];

interface Run {
  readonly result: ReturnType<Scene['footprint']>;
  /** The mutating calls that the vendor accepted. */
  readonly accepted: Call[];
  /** The faults that are still armed. */
  readonly unspent: FaultType[];
  readonly hasLagged: boolean;
}

export function describeInterruptions(subject: Conformance): void {
  it.each(['create', 'update'] as const)(
    'cancels in the middle of %s, and retry finishes it',
    async (flow) => {
      const reference = await beginFor(FLOWS[flow], subject);
      await FLOWS[flow].act(reference);

      const scene = await beginFor(FLOWS[flow], subject);
      const { slipway, mutations, name } = scene;
      const sent = mutations().length;
      slipway.once(
        () => mutations().length > sent,
        () => slipway.call('POST', `clusters/${name}/cancel`),
      );
      const { status, steps, cancelledBy } = await FLOWS[flow].act(scene);
      // A cancel may come too late for an operation whose only step finishes while its call is settling.
      const mayBeLate = steps.length === 1 && steps[0]?.status === 'done';
      expect(mayBeLate ? ['cancelled', 'succeeded'] : ['cancelled']).toContain(status);
      expect(cancelledBy).toBe('tester');

      if (status === 'cancelled') expectStatus(await slipway.run('retry', name), 'succeeded');
      expect(scene.state()).toEqual(reference.state());
    },
  );

  for (const [name, flow] of Object.entries(FLOWS)) {
    const doesNotApply = flow.needsUpgrades && !subject.specs.upgraded;
    describe.skipIf(doesNotApply)(`in ${name}`, () => describeFaults(subject, name, flow));
  }
}

function describeFaults(subject: Conformance, flowName: string, flow: Flow): void {
  let firstRun: Promise<Run> | undefined;
  const undisturbed = (): Promise<Run> => (firstRun ??= run(subject, flow, []));

  const conditions: [string, FaultRequest[]][] = [['', []]];
  if (!subject.neverLags?.some((name) => name === flowName))
    conditions.push([', while lists and reads lag', LAGS]);

  it.each(conditions)(
    'loses the reply to each mutating call in turn, and repeats none%s',
    async (_lag, lags) => {
      const reference = await undisturbed();
      expect(reference.accepted).not.toEqual([]);
      for (const [after, { summary }] of reference.accepted.entries()) {
        const faults: FaultRequest[] = [{ type: 'drop-reply', after }, ...lags];
        const { result, unspent, hasLagged } = await run(subject, flow, faults);
        expect(hasLagged, 'a lag struck').toBe(lags.length > 0);
        expect(unspent, `the reply to ${summary} was lost`).not.toContain('drop-reply');
        expect(result, `after losing the reply to ${summary}`).toEqual(reference.result);
      }
    },
  );

  it('rides out throttling and outages', async () => {
    const reference = await undisturbed();
    const { result, unspent } = await run(subject, flow, [
      { type: 'throttle', after: 1, times: 2, seconds: 7 },
      { type: 'unavailable', after: 2, times: 2 },
    ]);
    expect(unspent).toEqual([]);
    expect(result.state).toEqual(reference.result.state);
  });
}

async function run(subject: Conformance, flow: Flow, faults: FaultRequest[]): Promise<Run> {
  const scene = await beginFor(flow, subject);
  const before = scene.mutations().length;
  for (const fault of faults) scene.vendor.faults.arm(fault);
  expectStatus(await flow.act(scene), flow.status);
  const calls = scene.mutations().slice(before);
  const result = scene.footprint(before);
  const { armed } = scene.vendor.faults;
  await scene.slipway.close();
  return {
    result,
    accepted: calls.filter(({ rejected }) => !rejected),
    unspent: armed.map(({ type }) => type),
    hasLagged: armed.some(({ type, times }) => times < ALWAYS && LAGS.some((lag) => lag.type === type)),
  };
}
