/** Where the page is. Everything that shapes a view is in its address, so any view can be linked to. */
import { useEffect } from 'preact/hooks';
import { Store, useStore } from './store.ts';

export const address = new Store(new URL(location.href));

export const pathTo = {
  cluster: (name: string): string => `/clusters/${encodeURIComponent(name)}`,
  operation: (id: string): string => `/operations/${encodeURIComponent(id)}`,
  rollout: (id: string): string => `/rollouts/${encodeURIComponent(id)}`,
};

export function navigate(target: string): void {
  const isElsewhere = new URL(target, location.href).pathname !== location.pathname;
  history.pushState(undefined, '', target);
  address.set(new URL(location.href));
  if (isElsewhere) scrollTo(0, 0);
}

/** Changes the query in place, so that Back does not step through every keystroke. Empty values are dropped. */
export function setQuery(changes: Record<string, string>): void {
  const url = new URL(location.href);
  for (const [name, value] of Object.entries(changes)) {
    if (value) url.searchParams.set(name, value);
    else url.searchParams.delete(name);
  }
  history.replaceState(undefined, '', url);
  address.set(url);
}

export function useQuery(): URLSearchParams {
  return useStore(address).searchParams;
}

export function useTitle(title: string): void {
  useEffect(() => void (document.title = `${title} · Slipway`), [title]);
}

addEventListener('popstate', () => address.set(new URL(location.href)));
addEventListener('click', (event) => {
  const link = event.target instanceof Element ? event.target.closest('a') : null;
  const wantsNewTab = event.metaKey || event.ctrlKey || event.shiftKey || event.altKey;
  if (!link || link.origin !== location.origin || link.hash || wantsNewTab) return;
  event.preventDefault();
  navigate(link.href);
});
