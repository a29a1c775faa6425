import type { Operation } from '../../shared/model/operation.ts';
import { paint } from '../render/text.ts';
import { suitedTo } from '../terminal.ts';
import { renderFrame } from './frame.ts';
import type { ProgressView } from './view.ts';

const SPINNER = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';
const FRAME_MS = 100;

const WRAP_OFF = '\x1b[?7l';
const WRAP_ON = '\x1b[?7h';
const ERASE_LINE = '\x1b[2K';
const ERASE_BELOW = '\x1b[J';

/** Redraws itself in place on a terminal, and leaves its last frame behind. */
export class LiveView implements ProgressView {
  readonly #stream: NodeJS.WriteStream;
  readonly #timer = setInterval(() => this.#draw(), FRAME_MS);
  #operations: readonly Operation[] = [];
  #warning: string | undefined;
  #linesDrawn = 0;

  constructor(stream: NodeJS.WriteStream) {
    this.#stream = stream;
  }

  static suits(stream: NodeJS.WriteStream): boolean {
    return stream.isTTY && stream.rows > 2 && process.env.TERM !== 'dumb';
  }

  show(operations: readonly Operation[], warning?: string): void {
    this.#operations = operations;
    this.#warning = warning;
  }

  close(): void {
    clearInterval(this.#timer);
    this.#draw('›');
  }

  #draw(spinner: string = SPINNER.charAt(Math.floor(Date.now() / FRAME_MS) % SPINNER.length)): void {
    // What scrolls off the screen cannot be redrawn. The cursor takes one row, and a notice may take another.
    const lines = renderFrame(this.#operations, paint('cyan', spinner), this.#stream.rows - 2);
    if (this.#warning) lines.push(paint('yellow', this.#warning));

    const toTop = this.#linesDrawn > 0 ? `\r\x1b[${this.#linesDrawn}A` : '\r';
    const frame = lines.map((line) => `${ERASE_LINE}${suitedTo(this.#stream, line)}\n`).join('');
    // With wrapping off, a line takes one row however wide its characters are.
    this.#stream.write(toTop + WRAP_OFF + frame + WRAP_ON + ERASE_BELOW);
    this.#linesDrawn = lines.length;
  }
}
