import type { Operation } from '../../shared/model/operation.ts';
import { paint } from '../render/text.ts';
import { suitedTo } from '../terminal.ts';
import type { ProgressView } from './events.ts';
import { renderFrame } from './frame.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;

const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';
const ERASE_LINE = '\x1b[2K';
const ERASE_BELOW = '\x1b[J';

/** Redraws itself in place, and leaves its last frame behind. Undefined if the stream is not a terminal that can. */
export function liveView(stream: NodeJS.WriteStream): ProgressView | undefined {
  if (!(stream.isTTY && stream.rows > 2) || process.env.TERM === 'dumb') return undefined;
  let latest: { operations: readonly Operation[]; warning?: string } = { operations: [] };
  let linesDrawn = 0;

  function draw(spinner: string): void {
    // What scrolls off the screen cannot be redrawn. The cursor takes one row, and a notice may take another.
    const lines = renderFrame(latest.operations, paint('cyan', spinner), stream.rows - 2);
    if (latest.warning) lines.push(paint('yellow', latest.warning));

    const toTop = linesDrawn > 0 ? `\r\x1b[${linesDrawn}A` : '\r';
    const frame = lines.map((line) => `${ERASE_LINE}${suitedTo(stream, line)}\n`).join('');
    // With wrapping off, a line takes one row however wide its characters are.
    stream.write(toTop + WRAP_OFF + frame + WRAP_ON + ERASE_BELOW);
    linesDrawn = lines.length;
  }

  const timer = setInterval(
    () => draw(SPINNER.charAt(Math.floor(Date.now() / FRAME_MS) % SPINNER.length)),
    FRAME_MS,
  );
  return {
    show: (operations, warning) => void (latest = { operations, warning }),
    close() {
      clearInterval(timer);
      draw('›');
    },
  };
}
