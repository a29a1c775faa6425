/** Names what a run's checks and hops met, for the tally. A rule proves nothing in a run that never tests it. */
import type { Operation } from '../../shared/model/operation.ts';
import type { ClusterHistory, History } from './history.ts';
import { hopsOf, nodeMovesIn, within } from './hops.ts';
import { bindingChecks } from './probes.ts';

export function situationsOf(operation: Operation, history: ClusterHistory, run: History): string[] {
  const { type, status, requestedBy, error = '', checks: reports = [], hops: listed } = operation;
  const hops = hopsOf(operation, history);
  const commits = hops.filter(({ committed }) => committed !== undefined).length;
  const checks = bindingChecks(operation, history, run);
  const soaked = (verdict: string, wasWaived?: true) =>
    reports.some(
      ({ isWaived, results }) =>
        isWaived === wasWaived && results.some((each) => each.stage === 'soak' && each.verdict === verdict),
    );
  const isByRollout = requestedBy.startsWith('rollout:');
  const isGated = type === 'upgrade' && status === 'succeeded';
  const isBlamed = status === 'rolled-back' && error.startsWith('Check "');
  const nodeMoves = nodeMovesIn(hops.at(-1)!, history).length;
  const failedInBake = reports.some(({ results }) =>
    results.some(({ stage, verdict }) => stage === 'bake' && verdict === 'fail'),
  );
  const situations = {
    'checks: none, and committed': isGated && reports.length === 0,
    'checks: passed': isGated && checks.length > 0,
    'checks: passed after a blip': isGated && soaked('fail'),
    'checks: passed after no data': isGated && soaked('unknown'),
    'checks: waived, and failing': soaked('fail', true),
    'checks: stored, and not in the manifest': soaked('pass') && checks.some((check) => check.isOnlyStored),
    'checks: refused an upgrade': error.includes('do not pass before it'),
    'checks: never gave a verdict': error.includes('neither passed nor failed'),
    'checks: rolled back, and healthy': isBlamed && error.includes('is healthy'),
    'checks: rolled back, and still failing': error.includes('still do not pass'),
    "checks: rolled back in a rollout's soak": type === 'rollback' && isByRollout,
    'bake: passed its checks': checks.length > 0 && hops.some((hop) => nodeMovesIn(hop, history).length > 0),
    'bake: rolled back, with no node moved': isBlamed && failedInBake && nodeMoves === 0,
    'node groups: rolled back': status === 'rolled-back' && nodeMoves > 0,
    'node groups: could not go back': error.includes('The control plane is left as it is'),
    'waiting: passed, and then succeeded': status === 'succeeded' && operation.resumedAt !== undefined,
    'waiting: hurried': operation.decisions?.some(({ action }) => action === 'hurry'),
    'waiting: superseded': operation.supersededBy !== undefined,
    'waiting: rejected': operation.rejectedBy !== undefined,
    'hops: all committed': status === 'succeeded' && commits > 1,
    'hops: in a rollout': listed && isByRollout && commits > 0,
    'hops: went back one': listed && status === 'rolled-back' && commits > 0,
    'hops: waited for the window between two': hops
      .slice(1)
      .some((hop) => within(hop, history.views).some(({ cluster }) => cluster?.status === 'waiting')),
  };
  return Object.entries(situations).flatMap(([name, holds]) => (holds ? name : []));
}
