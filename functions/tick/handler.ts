import * as z from 'zod';
import type { Runtime } from '../../shared/engine/runtime.ts';
import { tick, type TickReport } from '../../shared/engine/scheduler/tick.ts';
import { handlerFor, type Handler } from '../middleware.ts';

/** The schedule's event carries nothing that matters: a tick acts on the present, so a repeat is harmless. */
export function createTickHandler(runtime: Runtime): Handler<TickReport> {
  return handlerFor(z.object({}), runtime.log, () => tick(runtime));
}
