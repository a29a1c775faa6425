/** Keeps the evidence of a failure for `slipway logs`: what was cut from its message, and what the machines say. */
import * as z from 'zod';
import { isoTime } from '../../model/clock.ts';
import type { Log } from '../../model/driver.ts';
import { shorten, SlipwayError } from '../../model/errors.ts';
import { orError } from '../errors.ts';
import type { DriverSession } from '../drivers/session.ts';
import type { Run } from './session.ts';

/** These limit one item, and an operation has at most four. */
const MOST_ENTRIES = 20;
const CHARACTERS = 100_000;

const logsSchema = z.array(z.object({ source: z.string(), text: z.string() }));

/** Call it before the failure is recorded, so that a crash in between repeats it. `logs` must be masked already. */
export async function keepLogs(
  { runtime, lease }: Run,
  part: 'failure' | 'machines',
  logs: readonly Log[],
): Promise<void> {
  if (logs.length === 0) return;
  const { id, rollingBack } = lease.record.open;
  const kept = logs.slice(0, MOST_ENTRIES);
  const at = isoTime(runtime.clock.now());
  const entries = kept.map(({ source, text }) => ({
    at,
    source: shorten(source, 200),
    text: withoutMiddle(text, Math.floor(CHARACTERS / kept.length)),
  }));
  await runtime.store.operations.putLogs(id, `${rollingBack ? 'rollback' : 'forward'}-${part}`, entries);
}

export function keepCutMessages(run: Run, { cutMessages }: DriverSession): Promise<void> {
  const logs = [...cutMessages].map((text) => ({ source: 'The whole of a message that was cut', text }));
  return keepLogs(run, 'failure', logs);
}

/** A rollback restarts what failed, so its logs are read before that. Nothing depends on getting them. */
export async function keepMachineLogs(run: Run, session: DriverSession): Promise<void> {
  const { driver, context, masking, kind } = session;
  if (!driver.logs) return;
  const found = await orError(session.call(async () => logsSchema.parse(await driver.logs?.(context))));
  const logs =
    found instanceof SlipwayError
      ? [{ source: kind.title, text: `Its logs could not be read. ${found.message}` }]
      : found.map(({ source, text }) => ({ source: masking.redact(source), text: masking.redact(text) }));
  await keepLogs(run, 'machines', logs);
}

/** An error says most at its beginning, and a log at its end. */
function withoutMiddle(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const [head, tail] = [Math.floor(limit / 4), Math.floor((limit * 3) / 4)];
  const gap = `\n[${text.length - head - tail} characters left out]\n`;
  return (text.slice(0, head) + gap + text.slice(-tail)).toWellFormed();
}
