/** What each gate wants to see of an observation. Undefined is a confirmed absence. */
import { done, failed, pending, type Progress } from '../../model/driver.ts';
import type { OperationType } from '../../model/operation.ts';
import type { DriverSession, Observed } from '../drivers/session.ts';

export type Judge = (session: DriverSession, observed: Observed | undefined) => Progress;

export const isGone: Judge = ({ kind }, observed) =>
  observed ? pending(`${kind.title} still shows the cluster.`) : done;

const hasPower = healthyAnd(({ driver, context }, observed) =>
  driver.plan.power?.({ ...context, observed }).map(({ title }) => title),
);

export const matchesSpec = healthyAnd(({ driver, context }, observed) =>
  driver.plan.apply({ ...context, previous: context.spec, observed }).steps.map(({ title }) => title),
);

export const hasVersion = healthyAnd(({ driver, context }, observed) =>
  driver.plan
    .apply({ ...context, previous: context.spec, observed })
    .changes.filter(({ effect }) => effect === 'upgrade')
    .map(({ path }) => `change ${path}`),
);

const isHealthy = healthyAnd(() => []);

export const JUDGE_OF: Partial<Record<OperationType, Judge>> = {
  delete: isGone,
  stop: hasPower,
  start: hasPower,
  restore: isHealthy,
  rotate: isHealthy,
  // A sick cluster's backup is still a backup.
  backup: ({ kind }, observed) => (observed ? done : failed(`${kind.title} no longer has it.`)),
};

function healthyAnd(leftToDo: (session: DriverSession, observed: Observed) => string[] | undefined): Judge {
  return (session, observed) => {
    if (!observed) return failed(`${session.kind.title} no longer has it.`);
    const health = session.driver.health({ ...session.context, observed });
    if (health.status !== 'done') return health;
    const left = leftToDo(session, observed) ?? [];
    return left.length === 0 ? done : pending(`It is not yet as wanted. Left to do: ${left.join('; ')}.`);
  };
}
