/** Works out a maintenance window for the page with the engine's own calendar, which the page cannot bundle. */
import * as z from 'zod';
import { windowAt } from '../../shared/engine/scheduler/times.ts';
import { isoTime } from '../../shared/model/clock.ts';
import { lifecycleSchema } from '../../shared/model/lifecycle.ts';
import { parse } from '../../shared/model/validation.ts';
import type { Opening } from './contract.ts';

const querySchema = lifecycleSchema.shape.maintenance_window
  .unwrap()
  .extend({ at: z.coerce.number().int().min(0).max(Date.UTC(2999, 0)) });

export function openingFor(search: URLSearchParams): Opening {
  const { at, ...window } = parse(querySchema, Object.fromEntries(search), 'The request');
  const { opensAt, closesAt } = windowAt(window, at);
  return { opensAt: isoTime(opensAt), closesAt: isoTime(closesAt) };
}
