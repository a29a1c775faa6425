import type { ComponentChildren } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Page } from '../../../../shared/model/routes.ts';
import { focusRow } from '../focus.ts';
import { useLive, type Live, type LiveOptions } from '../live.ts';

/** The first pages of a list, as one, and a footer that adds the next page if there is one. */
export function usePages<Item>(
  pageAt: (cursor?: string) => Promise<Page<Item>>,
  { pace, on }: LiveOptions<Page<Item>> = {},
): [Live<Page<Item>>, ComponentChildren] {
  const [count, setCount] = useState(1);
  async function load(): Promise<Page<Item>> {
    let { items, next } = await pageAt();
    for (let read = 1; read < count && next !== undefined; read += 1) {
      const page = await pageAt(next);
      items = [...items, ...page.items];
      next = page.next;
    }
    return { items, next };
  }
  const live = useLive(load, { pace, on: [count, on].join() });
  const shown = live.value?.items.length ?? 0;
  const asked = useRef<{ button: Element; card: Element | null; shown: number }>(undefined);
  useLayoutEffect(() => {
    const { button, card, shown: before = 0 } = asked.current ?? {};
    // The new rows push the button off the screen, or take its place. Whoever has moved on meanwhile is left there.
    if (document.activeElement === button || !button?.isConnected) focusRow(card, before);
    asked.current = undefined;
  }, [shown]);

  function showOlder(button: Element): void {
    asked.current = { button, card: button.closest('.card'), shown };
    setCount(count + 1);
  }
  const footer = (
    <footer>
      <button onClick={(event) => showOlder(event.currentTarget)}>Show older</button>
    </footer>
  );
  return [live, live.value?.next && footer];
}
