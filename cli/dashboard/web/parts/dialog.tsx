import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { asError } from '../api.ts';
import { Failure } from './states.tsx';

export interface Task {
  readonly isBusy: boolean;
  readonly failure?: string;
  readonly run: (work: () => Promise<unknown>) => void;
}

/** Runs one user action at a time, and keeps its error for display. */
export function useTask(): Task {
  const [state, setState] = useState<Omit<Task, 'run'>>({ isBusy: false });
  function run(work: () => Promise<unknown>): void {
    if (state.isBusy) return;
    setState({ isBusy: true });
    work().then(
      () => setState({ isBusy: false }),
      (error: unknown) => setState({ isBusy: false, failure: asError(error).message }),
    );
  }
  return { ...state, run };
}

interface DialogProps {
  readonly title: string;
  readonly verb: string;
  readonly isDangerous?: boolean;
  /** It opens at its top, and not at its first control, which may be a screen further down. */
  readonly isLong?: boolean;
  readonly onConfirm: (form: FormData) => Promise<unknown>;
  readonly onClose: () => void;
  readonly children: ComponentChildren;
}

/** The browser's own modal, which keeps the focus inside, closes on Escape and gives the focus back. */
export function Dialog({
  title,
  verb,
  isDangerous,
  isLong,
  onConfirm,
  onClose,
  children,
}: DialogProps): VNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const { isBusy, failure, run } = useTask();
  const close = (): void => dialog.current?.close();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  return (
    <dialog ref={dialog} class={isLong ? 'long' : undefined} aria-labelledby={titleId} onClose={onClose}>
      <form
        onSubmit={(event) => {
          event.preventDefault();
          const form = new FormData(event.currentTarget);
          run(() => onConfirm(form).then(close));
        }}
      >
        <h2 id={titleId} tabIndex={isLong ? -1 : undefined} autofocus={isLong}>
          {title}
        </h2>
        {children}
        <Failure text={failure} />
        <div class="row actions">
          <button type="button" onClick={close}>
            Go back
          </button>
          <button type="submit" class={isDangerous ? 'danger' : 'primary'} aria-disabled={isBusy}>
            {verb}
          </button>
        </div>
      </form>
    </dialog>
  );
}

const USER_FIELD = 'user';

/** The caller's name on the local service. */
export function UserField({ initial }: { initial: string }): VNode {
  return (
    <label class="field">
      Your name
      <input
        name={USER_FIELD}
        defaultValue={initial}
        required
        pattern="[\w.@+\-]{1,128}"
        title="A user name or an e-mail address, without spaces"
        autocomplete="username"
        spellcheck={false}
      />
    </label>
  );
}

export function userIn(form: FormData): string | undefined {
  const user = form.get(USER_FIELD);
  return typeof user === 'string' ? user : undefined;
}
