import * as z from 'zod';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { tick, type TickReport } from '../../shared/engine/scheduler/tick.ts';
import { handlerFor, type Handler } from '../middleware.ts';

/** The schedule's event is ignored: a tick runs whatever is due now, so a repeat is harmless. */
export function createTickHandler(runtime: Runtime): Handler<TickReport> {
  return handlerFor(z.object({}), runtime.log, () => tick(runtime));
}
