/** `slipway/testing`: Slipway in memory, and the tests that every kind has to pass. It runs under vitest. */
import { describe } from 'vitest';
import type { Simulator } from '../../shared/model/simulator.ts';
import { describeChecks } from './conformance/checks.ts';
import { describeEvidence } from './conformance/evidence.ts';
import { describeInterruptions } from './conformance/interruptions.ts';
import { describeLifecycle } from './conformance/lifecycle.ts';
import type { Conformance } from './conformance/scene.ts';

export type { Conformance, Specs } from './conformance/scene.ts';
export { startHarness, type Harness, type HarnessOptions } from './harness.ts';

/** Declares the tests that every kind has to pass. They run the synthesized machines against its simulator. */
export function describeConformance<Vendor extends Simulator>(subject: Conformance<Vendor>): void {
  describe(`${subject.kind.name} conforms`, () => {
    describeLifecycle(subject);
    describeInterruptions(subject);
    describeEvidence(subject);
    describeChecks(subject);
  });
}
