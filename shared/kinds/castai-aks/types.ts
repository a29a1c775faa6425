import type { Change, Context, PlanInput, StartContext, Step } from '../../sdk/core.ts';
import type { Cluster } from './api/castai.ts';
import type { Connection } from './connection.ts';
import type { IdentityFacts } from './identity/facts.ts';
import type { ReleaseFacts } from './releases/facts.ts';
import type { SettingsFacts } from './settings/facts.ts';
import type { Spec } from './spec/spec.ts';
import type { State } from './state.ts';

export type { Spec, State };

export interface Facts {
  readonly cluster: Cluster;
  readonly identity: IdentityFacts;
  readonly helm: ReleaseFacts;
  readonly settings: SettingsFacts;
}

export interface CastaiAks {
  spec: Spec;
  connection: Connection;
  state: State;
  facts: Facts;
}

export type Session = Context<CastaiAks>;
export type StepContext = StartContext<CastaiAks>;
export type Input = PlanInput<CastaiAks>;

/** One part's share of a plan. Its steps get their phase when the parts are put together. */
export interface Part {
  readonly steps: Omit<Step, 'phase'>[];
  readonly changes: Change[];
  readonly notes?: string[];
}
