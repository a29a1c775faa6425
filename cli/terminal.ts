import { inspect, stripVTControlCharacters } from 'node:util';
import { messageOf, SlipwayError } from '../shared/model/errors.ts';
import { Interrupted } from './exit.ts';
import { paint, printable } from './render/text.ts';

/** Renderers always add colours. They are stripped here for a pipe, a file or `NO_COLOR`. */
export function suitedTo(stream: NodeJS.WriteStream, text: string): string {
  return stream.isTTY && stream.hasColors() ? text : stripVTControlCharacters(text);
}

export function hasTerminal(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY;
}

export function printResult(text: string): void {
  process.stdout.write(`${suitedTo(process.stdout, text)}\n`);
}

export function printProgress(text: string): void {
  process.stderr.write(`${suitedTo(process.stderr, text)}\n`);
}

export function printError(error: unknown): void {
  const message = printable(messageOf(error));
  if (error instanceof Interrupted) return printProgress(message);

  printProgress(`${paint(['red', 'bold'], 'error:')} ${message}`);
  if (process.env.SLIPWAY_DEBUG) printProgress(printable(inspect(error)));
  else if (!(error instanceof SlipwayError)) printProgress('Set SLIPWAY_DEBUG=1 to see where it came from.');
}
