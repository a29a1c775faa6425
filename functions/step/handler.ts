import { advance } from '../../shared/engine/operations/advance.ts';
import { enterMachine } from '../../shared/engine/operations/entry.ts';
import { finish } from '../../shared/engine/operations/finish.ts';
import { serveQuery } from '../../shared/engine/drivers/query.ts';
import { makePreview } from '../../shared/engine/planning/preview.ts';
import { advanceRollout, enterRollout, finishRollout } from '../../shared/engine/rollouts/advance.ts';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { attend } from '../../shared/engine/scheduler/run-due.ts';
import { handlerFor, type Handler } from '../middleware.ts';
import { stepEventSchema } from './event.ts';

/** Every Task of every machine, for every kind, and whatever the API and the tick need of a vendor. */
export function createStepHandler(runtime: Runtime): Handler<unknown> {
  return handlerFor(stepEventSchema, runtime.log, (event): Promise<unknown> => {
    switch (event.task) {
      case 'enter':
        return event.machine === 'rollout'
          ? enterRollout(runtime, event.input, event.executionName, event.startedAt)
          : enterMachine(runtime, { ...event, machine: event.machine });
      case 'advance':
        return advance(runtime, event.phase, event.control);
      case 'finish':
        return finish(runtime, event.control);
      case 'advance-rollout':
        return advanceRollout(runtime, event.stage, event.control);
      case 'finish-rollout':
        return finishRollout(runtime, event.control);
      case 'attend':
        return attend(runtime, event.cluster);
      case 'inquiry':
        return serveQuery(runtime, event.name, event.inquiry);
      case 'preview':
        return makePreview(runtime, event.id);
    }
  });
}
