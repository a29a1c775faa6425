import type { Session } from './types.ts';

/** Makes something once for all the steps of one invocation, which share its signal. */
export function oncePerSession<Value extends object>(
  make: (session: Session) => Value,
): (session: Session) => Value {
  const made = new WeakMap<AbortSignal, Value>();
  return (session) => {
    const value = made.get(session.signal) ?? make(session);
    made.set(session.signal, value);
    return value;
  };
}

/** Like `Promise.all`, but a failure leaves no call running in a Lambda that is about to be frozen. */
export async function together<const Work extends readonly unknown[]>(
  work: Work,
): Promise<{ -readonly [Index in keyof Work]: Awaited<Work[Index]> }> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
