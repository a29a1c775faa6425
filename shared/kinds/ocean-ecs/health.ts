import { busy, done, failed, pending } from '../../sdk/core.ts';
import type { Context, ExistingInput, Progress } from '../../sdk/core.ts';
import type { Cluster, Instance } from './api/responses.ts';
import { OceanApi } from './api/client.ts';
import { isInWindow } from './spec/schedules.ts';
import type { Spec } from './spec/spec.ts';
import type { Facts, Ocean } from './types.ts';

export function health({ spec, observed }: ExistingInput<Ocean>): Progress {
  return judgeInstances(spec, observed.facts);
}

/** For a step that waits for instances. */
export async function checkInstances(context: Context<Ocean>, cluster: Cluster): Promise<Progress> {
  const instances = await new OceanApi(context).instances(cluster.id);
  return judgeInstances(context.spec, { cluster, instances, observedAt: context.clock.now() });
}

/**
 * A cluster has no status of its own. Spot instances come and go all day, so the bar is the one that Spot
 * sets for a roll by default: half of the instances that there should be have joined ECS.
 */
function judgeInstances(spec: Spec, { cluster, instances, observedAt }: Omit<Facts, 'namesakeId'>): Progress {
  const target = cluster.capacity?.target ?? instances.length;
  const wanted = mayBeEmpty(spec, observedAt) ? 0 : target;
  if (target === 0 || (wanted === 0 && instances.length === 0)) return done;
  if (instances.length === 0) return pending(`none of ${wanted} instances has been launched`);

  const failures = countOf(instances, 'Failed');
  if (failures === instances.length) {
    return failed(
      `No instance could join the ECS cluster "${spec.cluster_name}". Check that it exists in ${spec.region}, ` +
        'that the user data sets ECS_CLUSTER, and that the instance profile may register instances.',
    );
  }
  const expected = Math.max(wanted, instances.length);
  const registered = countOf(instances, 'Registered');
  if (registered * 2 >= expected) return done;
  const progress = `${registered} of ${expected} instances have joined ECS`;
  const isScalingUp = failures === 0 && instances.length * 2 >= expected;
  return isScalingUp ? busy(progress) : pending(progress);
}

function mayBeEmpty({ use_as_template_only, scheduled_task }: Spec, instant: number): boolean {
  const { is_enabled, time_windows = [] } = scheduled_task?.shutdown_hours ?? {};
  const isShutDown = is_enabled !== false && time_windows.some((window) => isInWindow(window, instant));
  return use_as_template_only || isShutDown;
}

export function countOf(instances: readonly Instance[], status: 'Registered' | 'Failed'): number {
  return instances.filter(({ registrationStatus }) => registrationStatus === status).length;
}
