import { useLayoutEffect, useState } from 'preact/hooks';

/** A value that outlives components, and redraws those that use it. */
export class Store<Value> {
  #value: Value;
  readonly #listeners = new Set<(value: Value) => void>();

  constructor(value: Value) {
    this.#value = value;
  }

  get value(): Value {
    return this.#value;
  }

  set(value: Value): void {
    this.#value = value;
    for (const listener of this.#listeners) listener(value);
  }

  subscribe(listener: (value: Value) => void): () => void {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }
}

export function useStore<Value>(store: Store<Value>): Value {
  const [value, setValue] = useState(store.value);
  useLayoutEffect(() => {
    setValue(store.value);
    return store.subscribe(setValue);
  }, [store]);
  return value;
}

/** Text in localStorage, shared by this origin's tabs. Unlike a cookie, other ports cannot see it. */
export function persisted(name: string): Store<string> {
  const key = `slipway.${name}`;
  const store = new Store(localStorage.getItem(key) ?? '');
  store.subscribe((value) => (value ? localStorage.setItem(key, value) : localStorage.removeItem(key)));
  addEventListener('storage', (event) => event.key === key && store.set(localStorage.getItem(key) ?? ''));
  return store;
}
