import type { ComponentChildren } from 'preact';
import { useState } from 'preact/hooks';
import type { Page } from '../../../../shared/model/routes.ts';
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
  const footer = (
    <footer>
      <button onClick={() => setCount(count + 1)}>Show older</button>
    </footer>
  );
  return [live, live.value?.next && footer];
}
