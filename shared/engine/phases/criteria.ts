/** What each gate has to see of an observation. Undefined is a confirmed absence. */
import { done, failed, pending, type DriverPlan, type Progress } from '../../model/driver.ts';
import type { Poll, Present } from '../drivers/session.ts';
import type { Criterion } from '../workflow/operation-types.ts';

type Test = (poll: Poll) => Progress;

export const CRITERIA: Readonly<Record<Criterion, Test>> = {
  gone: ({ session, observed }) =>
    observed ? pending(`${session.kind.title} still shows the cluster.`) : done,
  exists: ({ session, observed }) => (observed ? done : failed(`${session.kind.title} no longer has it.`)),
  health: healthyAnd(() => []),
  power: healthyAnd(({ session: { driver, context }, observed }) =>
    driver.plan.power?.({ ...context, observed }).map(({ title }) => title),
  ),
  version: healthyAnd((poll) =>
    planAgain(poll).changes.flatMap(({ effect, path }) => (effect === 'upgrade' ? [`change ${path}`] : [])),
  ),
  spec: healthyAnd((poll) => planAgain(poll).steps.map(({ title }) => title)),
};

function planAgain({ session: { driver, context }, observed }: Present): DriverPlan {
  return driver.plan.apply({ ...context, previous: context.spec, observed });
}

function healthyAnd(leftToDo: (poll: Present) => string[] | undefined): Test {
  return ({ session, observed }) => {
    if (!observed) return failed(`${session.kind.title} no longer has it.`);
    const health = session.driver.health({ ...session.context, observed });
    if (health.status !== 'done') return health;
    const left = leftToDo({ session, observed }) ?? [];
    return left.length === 0
      ? done
      : pending(`It does not match its manifest yet. Left to do: ${left.join('; ')}.`);
  };
}
