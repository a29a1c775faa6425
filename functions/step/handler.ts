import { advance } from '../../shared/engine/advance.ts';
import { enterMachine } from '../../shared/engine/entry.ts';
import { finish } from '../../shared/engine/finish.ts';
import { answerInquiry } from '../../shared/engine/inquiry.ts';
import { makePreview } from '../../shared/engine/preview.ts';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { handlerFor, type Handler } from '../middleware.ts';
import { stepEventSchema } from './event.ts';

/** Every Task of every machine, for every kind, and the previews and inquiries that the API asks for. */
export function createStepHandler(runtime: Runtime): Handler<unknown> {
  return handlerFor(stepEventSchema, runtime.log, (event): Promise<unknown> => {
    switch (event.task) {
      case 'enter':
        return enterMachine(runtime, event);
      case 'advance':
        return advance(runtime, event.phase, event.control);
      case 'finish':
        return finish(runtime, event.control);
      case 'inquiry':
        return answerInquiry(runtime, event.cluster, event.inquiry);
      case 'preview':
        return makePreview(runtime, event.id);
    }
  });
}
