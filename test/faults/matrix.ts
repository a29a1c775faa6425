/** For a kind and a flow: every point, times every fault. The points come from a run with no fault. */
import { expect } from 'vitest';
import { FLOWS } from '../../infra/testing/conformance/flows.ts';
import { expectStatus, sceneOf, type Conformance } from '../../infra/testing/conformance/scene.ts';
import { Harness } from '../support/harness.ts';
import { FAULTS, inject, type Injection } from './injection.ts';

export type FlowName = keyof typeof FLOWS;
export const FLOW_NAMES = Object.keys(FLOWS) as FlowName[];

/** `prepare` runs before each play. */
type Subject = Conformance<any> & { prepare?(vendor): void };

async function play(subject: Subject, flowName: FlowName, injection?: Injection) {
  const flow = FLOWS[flowName];
  const slipway = new Harness();
  await slipway.open({ simulate: [subject.kind.name] });
  try {
    const scene = sceneOf(subject, slipway);
    subject.prepare?.(scene.vendor);
    if (flow.needsCluster) expectStatus(await FLOWS.create.act(scene), 'succeeded');
    const callsBefore = scene.mutations().length;
    const points = inject(slipway, scene.vendor, injection);
    const { status, error } = await flow.act(scene);
    Object.assign(slipway, { intercept: undefined, interceptAws: undefined });

    const { body: cluster } = await slipway.request('GET', `/v1/clusters/${scene.name}`);
    const visible = await slipway.everythingVisible();
    const outcome = {
      status,
      ...scene.footprint(callsBefore),
      clusterStatus: cluster.status,
      lockedBy: cluster.operation,
      leaked: subject.credentials(scene.vendor).filter((secret) => visible.includes(secret)),
    };
    return { points, outcome, error };
  } finally {
    await slipway.close();
  }
}

export async function matrixOf(subject: Subject, flowName: FlowName) {
  const reference = await play(subject, flowName);
  expect(reference.outcome, reference.error).toMatchObject({
    status: FLOWS[flowName].status,
    lockedBy: undefined,
    leaked: [],
  });
  return {
    cells: reference.points.flatMap((_point, at) => FAULTS.map((fault): Injection => ({ fault, at }))),
    /** The run has to end exactly as the one with no fault did: same status, same vendor state, no call more. */
    async check(injection: Injection) {
      const { points, outcome, error } = await play(subject, flowName, injection);
      const where = `${injection.fault} at ${injection.at} (${points[injection.at]})`;
      expect(outcome, `${where}: ${error ?? ''}`).toEqual(reference.outcome);
      // Work done side by side, and jittered waits, can leave a run a few points short.
      return injection.at < points.length;
    },
  };
}
