import type { Log, LogFields } from '../../shared/engine/runtime.ts';

/** One JSON line for each record, in the shape that the functions log on AWS. */
export function jsonLinesLog(write: (line: string) => void): Log {
  const at = (level: string) => (message: string, fields: LogFields) =>
    write(JSON.stringify({ level, message, timestamp: new Date().toISOString(), ...fields }));
  return { info: at('INFO'), warn: at('WARN'), error: at('ERROR') };
}
