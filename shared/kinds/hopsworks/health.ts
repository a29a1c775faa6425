import { busy, done, failed, pending, type ExistingInput, type Progress } from '../../sdk/core.ts';
import { conditionOf, describeFailure, describeProgress, isScaling } from './condition.ts';
import type { Hopsworks } from './types.ts';

/** `running` passes even when `power` is stopped: a stopped cluster is started for its upgrade. */
export function health({ name, power, observed }: ExistingInput<Hopsworks>): Progress {
  const { cluster } = observed.facts;
  switch (conditionOf(cluster)) {
    case 'running':
      return done;
    case 'stopped':
      return power === 'stopped'
        ? done
        : failed(`The cluster is stopped. Start it with \`slipway start ${name}\`.`);
    case 'busy':
      // Autoscale at work is no sign of ill health, and must not restart a soak.
      if (observed.spec.autoscale && isScaling(cluster)) return done;
      return cluster.errorMessage ? pending(describeProgress(cluster)) : busy(describeProgress(cluster));
    default:
      return failed(describeFailure(cluster));
  }
}
