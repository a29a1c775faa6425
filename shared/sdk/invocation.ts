/** Memoizes `make` for one invocation. Its concurrent steps share one abort signal, which is the cache key. */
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

/**
 * Like `Promise.all`, but waits for every promise before it rejects, so that no call is running when Lambda freezes.
 */
export async function awaitAll<const Work extends readonly unknown[]>(
  work: Work,
): Promise<{ -readonly [Index in keyof Work]: Awaited<Work[Index]> }> {
  await Promise.allSettled(work);
  return Promise.all(work);
}
