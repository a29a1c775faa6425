import type {
  Change,
  Context,
  ExistingInput,
  PlanInput,
  StartContext,
  Step,
  Wanted,
} from '../../sdk/core.ts';
import type { Cluster } from './api/castai.ts';
import type { Connection } from './connection.ts';
import type { IdentityFacts } from './identity/facts.ts';
import type { ReleaseFacts } from './releases/facts.ts';
import type { Policies } from './settings/autoscaler.ts';
import type { Entries } from './settings/facts.ts';
import type { Spec } from './spec/spec.ts';
import type { State } from './state.ts';

export type { Spec, State };

export interface Facts {
  readonly cluster: Cluster;
  readonly identity: IdentityFacts;
  readonly helm: ReleaseFacts;
  readonly entries: Entries;
  readonly policies: Policies;
}

export interface CastaiAks {
  spec: Spec;
  connection: Connection;
  state: State;
  facts: Facts;
}

export type Session = Context<CastaiAks>;
export type StepContext = StartContext<CastaiAks>;
export type Desired = Wanted<CastaiAks>;
export type Input = PlanInput<CastaiAks>;
export type Existing = ExistingInput<CastaiAks>;

/** One part's share of a plan. Its steps get their phase when the parts are put together. */
export interface Part {
  readonly steps: Omit<Step, 'phase'>[];
  readonly changes: Change[];
  readonly notes?: string[];
}
