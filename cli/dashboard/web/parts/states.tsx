/** Loading, empty and error states. */
import type { ComponentChildren, VNode } from 'preact';
import type { Live } from '../live.ts';
import { Icon, type IconName } from './icon.tsx';
import type { Tone } from './status.tsx';

/** A message from Slipway or a vendor. Backticks set commands apart; nothing else has any meaning. */
export function Message({ text }: { text: string }): VNode {
  const parts = text.split(/`([^`\n]+)`/);
  return <span class="message">{parts.map((part, index) => (index % 2 ? <code>{part}</code> : part))}</span>;
}

interface NoticeProps {
  readonly tone: Tone;
  readonly icon?: IconName;
  readonly title?: ComponentChildren;
  readonly action?: ComponentChildren;
  /** Shown as a `Message`. */
  readonly text?: string;
  readonly children?: ComponentChildren;
}

export function Notice({ tone, icon = 'alert', title, action, text, children }: NoticeProps): VNode {
  return (
    <div class={`notice ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon name={icon} />
      <div>
        {title && <strong>{title}</strong>}
        {text && <Message text={text} />}
        {children}
      </div>
      {action}
    </div>
  );
}

export function Failure({ text }: { text: string | undefined }): VNode | null {
  return text === undefined ? null : <Notice tone="bad" text={text} />;
}

export function Empty({ tone = 'idle', icon, title, action, text, children }: Partial<NoticeProps>): VNode {
  return (
    <div class={`empty ${tone}`} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon name={icon ?? (tone === 'bad' ? 'alert' : 'boxes')} />
      <h2>{title}</h2>
      <p>{text ? <Message text={text} /> : children}</p>
      {action}
    </div>
  );
}

export function NotFound({ text }: { text: string }): VNode {
  return <Empty icon="search" title="Not found" action={<a href="/">Go to the fleet</a>} text={text} />;
}

interface LoadedProps<Value> {
  readonly live: Live<Value>;
  readonly children: (value: Value) => ComponentChildren;
}

/** What was last seen stays on screen when the API stops responding, and is marked as old. */
export function Loaded<Value>({ live: { value, error, refresh }, children }: LoadedProps<Value>): VNode {
  const again = <button onClick={refresh}>Try again</button>;
  if (error?.status === 404) return <NotFound text={error.message} />;
  if (value !== undefined) {
    return (
      <>
        {error && <Notice tone="bad" title="This may be out of date" action={again} text={error.message} />}
        {children(value)}
      </>
    );
  }
  if (error) return <Empty tone="bad" title="This could not be loaded" action={again} text={error.message} />;
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      <div />
      <div />
      <div />
    </div>
  );
}
