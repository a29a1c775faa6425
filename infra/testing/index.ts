/** `slipway/testing`: Slipway in memory, and the tests that every kind has to pass. It runs under vitest. */
export { describeConformance } from './conformance/suite.ts';
export type { Conformance, Specs } from './conformance/scene.ts';
export { startHarness, type Harness, type HarnessOptions } from './harness.ts';
