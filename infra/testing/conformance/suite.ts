import { describe } from 'vitest';
import type { Simulator } from '../../../shared/model/simulator.ts';
import { describeEvidence } from './evidence.ts';
import { describeInterruptions } from './interruptions.ts';
import { describeLifecycle } from './lifecycle.ts';
import type { Conformance } from './scene.ts';
import { describeSecrets } from './secrets.ts';

/** Declares the tests that every kind has to pass. They run the synthesized machines against its simulator. */
export function describeConformance<Vendor extends Simulator>(subject: Conformance<Vendor>): void {
  describe(`${subject.kind.name} conforms`, () => {
    describeLifecycle(subject);
    describeInterruptions(subject);
    describeEvidence(subject);
    describeSecrets(subject);
  });
}
