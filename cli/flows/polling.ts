import { pollUntilInactive, type Subject } from '../api/polling.ts';
import { Interrupted, interruptibly } from '../exit.ts';
import { scrub } from '../render/text.ts';

/** Polls until the subject is no longer active or Ctrl-C is pressed. `show` gets a copy that is safe on a terminal. */
export function poll<State extends object>(initial: State, subject: Subject<State>): Promise<State> {
  let latest = initial;
  function show(state: State, warning?: string): void {
    latest = state;
    subject.show(scrub(state), warning);
  }
  return interruptibly((signal) =>
    pollUntilInactive(initial, { ...subject, show }, signal).catch((error: unknown) => {
      throw signal.aborted ? new Interrupted(`Stopped following. ${subject.resumeAdvice(latest)}`) : error;
    }),
  );
}
