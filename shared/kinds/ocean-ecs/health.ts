import { done, failed, pending, type ExistingInput, type Progress } from '../../model/driver.ts';
import type { Cluster, Instance } from './api/answers.ts';
import type { Spec } from './spec/spec.ts';
import type { Ocean } from './types.ts';

export function health({ spec, observed }: ExistingInput<Ocean>): Progress {
  return judgeInstances(spec, observed.facts.cluster, observed.facts.instances);
}

/**
 * A cluster has no status of its own. Spot instances come and go all day, so the bar is the one that Spot
 * sets for a roll by default: half of the instances have joined ECS.
 */
export function judgeInstances(spec: Spec, cluster: Cluster, instances: readonly Instance[]): Progress {
  const target = cluster.capacity?.target ?? 0;
  if (target === 0) return done;
  if (instances.length === 0) {
    const mayBeEmpty = spec.use_as_template_only || spec.scheduled_task?.shutdown_hours?.is_enabled === true;
    return mayBeEmpty ? done : pending(`none of ${target} instances has been launched`);
  }
  if (countOf(instances, 'Failed') === instances.length) {
    return failed(
      `No instance could join the ECS cluster "${spec.cluster_name}". Check that it exists in ${spec.region}, ` +
        'that the user data sets ECS_CLUSTER, and that the instance profile may register instances.',
    );
  }
  const registered = countOf(instances, 'Registered');
  return registered * 2 >= instances.length
    ? done
    : pending(`${registered} of ${instances.length} instances have joined ECS`);
}

export function countOf(instances: readonly Instance[], status: 'Registered' | 'Failed'): number {
  return instances.filter(({ registrationStatus }) => registrationStatus === status).length;
}
