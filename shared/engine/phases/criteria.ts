/** What each gate has to see of an observation. Undefined is a confirmed absence. */
import { done, failed, pending, type DriverPlan, type Progress } from '../../model/driver.ts';
import type { DriverSession, Observed } from '../drivers/session.ts';
import type { Criterion } from '../workflow/operation-types.ts';

type Test = (session: DriverSession, observed: Observed | undefined) => Progress;

export const CRITERIA: Readonly<Record<Criterion, Test>> = {
  gone: ({ kind }, observed) => (observed ? pending(`${kind.title} still shows the cluster.`) : done),
  exists: ({ kind }, observed) => (observed ? done : failed(`${kind.title} no longer has it.`)),
  health: healthyAnd(() => []),
  power: healthyAnd(({ driver, context }, observed) =>
    driver.plan.power?.({ ...context, observed }).map(({ title }) => title),
  ),
  version: healthyAnd((session, observed) =>
    planAgain(session, observed).changes.flatMap(({ effect, path }) =>
      effect === 'upgrade' ? [`change ${path}`] : [],
    ),
  ),
  spec: healthyAnd((session, observed) => planAgain(session, observed).steps.map(({ title }) => title)),
};

function planAgain({ driver, context }: DriverSession, observed: Observed): DriverPlan {
  return driver.plan.apply({ ...context, previous: context.spec, observed });
}

function healthyAnd(leftToDo: (session: DriverSession, observed: Observed) => string[] | undefined): Test {
  return (session, observed) => {
    if (!observed) return failed(`${session.kind.title} no longer has it.`);
    const health = session.driver.health({ ...session.context, observed });
    if (health.status !== 'done') return health;
    const left = leftToDo(session, observed) ?? [];
    return left.length === 0
      ? done
      : pending(`It does not match its manifest yet. Left to do: ${left.join('; ')}.`);
  };
}
