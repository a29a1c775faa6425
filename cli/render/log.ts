import * as z from 'zod';
import { parseJson } from '../api/transport.ts';
import { joined, oneLine, paint, printable, scrub, type Style } from './text.ts';

const recordSchema = z.looseObject({
  level: z.string(),
  message: z.string(),
  cluster: z.string().optional(),
});

const LEVEL_STYLES: Record<string, Style> = { WARN: 'yellow', ERROR: 'red', CRITICAL: 'red' };
/** Fields that are useful in CloudWatch, but not in a terminal. */
const NOISE = /^(timestamp|service|sampling_rate|cold_start|xray_trace_id|function_\w+)$/;

/** One of the service's JSON log records, as a line for people. */
export function renderLogLine(line: string): string {
  const record = recordSchema.safeParse(scrub(parseJson(line)));
  if (!record.success) return printable(line).trimEnd();

  const { level, message, cluster, ...rest } = record.data;
  const fields = Object.entries(rest)
    .filter(([name]) => !NOISE.test(name))
    .map(([name, value]) => `${name}=${typeof value === 'string' ? oneLine(value) : JSON.stringify(value)}`);
  return joined(' ', [
    paint('dim', new Date().toTimeString().slice(0, 8)),
    paint(LEVEL_STYLES[level.toUpperCase()] ?? 'dim', level.toLowerCase().padEnd(5)),
    cluster && `${paint('bold', cluster)}:`,
    oneLine(message),
    fields.length > 0 && paint('dim', fields.join(' ')),
  ]);
}
