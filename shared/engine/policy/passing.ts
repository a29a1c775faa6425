/** What may go on while a change waits. */
import type { Lifecycle } from '../../model/lifecycle.ts';
import type { Flags } from '../../model/services.ts';
import type { Origin, Request } from '../../store/records.ts';

/** Backups, stops and starts change no manifest. One that would itself have to wait does not pass. */
export function mayPass(
  { request: { verb }, origin, flags }: { request: Request; origin?: Origin; flags?: Flags },
  lifecycle: Lifecycle | undefined,
): boolean {
  if (verb === 'backup') return true;
  if (verb !== 'stop' && verb !== 'start') return false;
  if (origin?.via === 'schedule') return true;
  return lifecycle?.approval === false && (verb === 'start' || flags?.now === true);
}
