/** Helpers for work that belongs to one invocation of a Lambda. */

/** Memoizes `make` for one invocation. The steps that it runs side by side share its signal, and so the value. */
export function oncePerInvocation<Context extends { readonly signal: AbortSignal }, Value extends object>(
  make: (context: Context) => Value,
): (context: Context) => Value {
  const made = new WeakMap<AbortSignal, Value>();
  return (context) => {
    const value = made.get(context.signal) ?? make(context);
    made.set(context.signal, value);
    return value;
  };
}

/** Like `Promise.all`, but a failure leaves no call running in a Lambda that is about to be frozen. */
export async function awaitAll<const Work extends readonly unknown[]>(
  work: Work,
): Promise<{ -readonly [Index in keyof Work]: Awaited<Work[Index]> }> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
