/** The design's rules, as checks of a run's history. None of them uses the engine's code or its records. */
import type { Check, History } from '../history.ts';
import { checkReportsAreTrue } from './check-reports.ts';
import {
  applicationAfterRollbackIsTrue,
  checkFailedBeforeRollback,
  checksPassedBeforehand,
  checksPassedTheSoak,
} from './checks.ts';
import {
  deleteMeansGone,
  goneMeansGone,
  noDuplicate,
  noOrphan,
  onlyVersionsChange,
  wrongConnectionIsRefused,
} from './existence.ts';
import {
  approvalHolds,
  cancelledRolloutStartsNothing,
  protectionHolds,
  rolloutUndoesNothing,
  windowHolds,
} from './guards.ts';
import { hopReportsAreTrue, noHopIsSkipped } from './hops.ts';
import { healthIsTrue, rotationIsTrue, runningVersionIsTrue, successIsTrue } from './outcomes.ts';
import {
  bakeComesFirst,
  nodeGroupsMoveSingly,
  nothingIsForced,
  partsAreRolledBack,
  partsAreUpgraded,
} from './parts.ts';
import { noNeedlessRollback, rollbackIsTrue, soakWasObserved } from './upgrades.ts';
import { everythingEnds, noSecretIsVisible } from './whole-run.ts';

const CLUSTER_RULES = {
  'no duplicate (rule 2)': noDuplicate,
  'no orphan (rule 2)': noOrphan,
  'gone means gone (rule 3)': goneMeansGone,
  'a connection sees its clusters (rule 3)': wrongConnectionIsRefused,
  'no rollback without evidence (rules 3 and 7)': noNeedlessRollback,
  'a soak is observed (rule 3)': soakWasObserved,
  'checks pass before a commit (rule 3)': checksPassedTheSoak,
  'a bake comes before the nodes (rule 3)': bakeComesFirst,
  'checks pass between node groups (rule 3)': nodeGroupsMoveSingly,
  'a check rolls back only at its limit (rule 3)': checkFailedBeforeRollback,
  "a check's values and times are true (rule 4)": checkReportsAreTrue,
  'the application is as a rollback says (rule 4)': applicationAfterRollbackIsTrue,
  'hops are reported truly (rule 4)': hopReportsAreTrue,
  'a delete is true (rule 4)': deleteMeansGone,
  'a success is true (rule 4)': successIsTrue,
  'a rollback is true (rule 4)': rollbackIsTrue,
  'a commit is true of the parts (rule 4)': partsAreUpgraded,
  'a rollback is true of the parts (rule 4)': partsAreRolledBack,
  'a rotation is true (rule 4)': rotationIsTrue,
  'health is true (rule 4)': healthIsTrue,
  'the running version is true (rule 4)': runningVersionIsTrue,
  'checks pass before a change (rule 5)': checksPassedBeforehand,
  'no hop is skipped (rule 5)': noHopIsSkipped,
  'a rollout changes only what it sets (rule 5)': rolloutUndoesNothing,
  'an adopted cluster changes only in versions (rule 5)': onlyVersionsChange,
  'nothing is forced unasked (rule 5)': nothingIsForced,
  'protection holds (rule 6)': protectionHolds,
  'the window holds (rule 6)': windowHolds,
  'approval holds (rule 6)': approvalHolds,
  'a cancelled rollout starts nothing (rule 6)': cancelledRolloutStartsNothing,
} satisfies Record<string, Check>;

const RUN_RULES = {
  'no stuck lock (rule 7)': everythingEnds,
  'secrets stay in the secret store (rule 8)': noSecretIsVisible,
};

export type Rule = keyof typeof CLUSTER_RULES | keyof typeof RUN_RULES;

export interface Violation {
  readonly rule: string;
  readonly message: string;
}

/** The first violation of each rule, for each cluster. */
export function judge(history: History): Violation[] {
  const first = (rule: string, prefix: string, [found]: Iterable<string>) =>
    found ? [{ rule, message: prefix + found }] : [];
  return [
    ...Object.entries<Check>(CLUSTER_RULES).flatMap(([rule, check]) =>
      history.clusters.flatMap((cluster) => first(rule, `${cluster.name}: `, check(cluster, history))),
    ),
    ...Object.entries(RUN_RULES).flatMap(([rule, check]) => first(rule, '', check(history))),
  ];
}
