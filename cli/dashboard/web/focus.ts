/** Keeps the keyboard's place on the page. */

const PLACES = '.heading, .toolbar, .card, main';

/**
 * A browser drops the focus when the element that has it goes, such as a button that has done its job. This moves it
 * to the nearest part of the page that is still there.
 */
export function keepFocus(): void {
  let path: HTMLElement[] = [];
  addEventListener('focusin', (event) => {
    path = event.composedPath().filter((target) => target instanceof HTMLElement);
  });
  // A click on plain text gives the focus up on purpose.
  addEventListener('pointerdown', () => (path = []));
  new MutationObserver(() => {
    if (path[0]?.isConnected !== false || document.activeElement !== document.body) return;
    const place = path.find((element) => element.isConnected && element.matches(PLACES));
    place?.setAttribute('tabindex', '-1');
    place?.focus({ preventScroll: true });
  }).observe(document.body, { childList: true, subtree: true });
}

/** Focuses a row of the table in `card`, and so scrolls to it. */
export function focusRow(card: Element | null | undefined, index: number): void {
  card?.querySelectorAll<HTMLElement>('tbody th a')[index]?.focus();
}
