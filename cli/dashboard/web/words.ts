/** Formats values for display. */

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
] as const;

/** To its largest two units: `1 h 30 min`. */
export function duration(milliseconds: number): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const index = UNITS.findIndex(([, size]) => seconds >= size);
  const [large, small] = [UNITS[index], UNITS[index + 1]];
  if (!large) return '<1 s';
  if (!small) return `${seconds} ${large[0]}`;
  const rest = Math.floor((seconds % large[1]) / small[1]);
  return `${Math.floor(seconds / large[1])} ${large[0]}${rest > 0 ? ` ${rest} ${small[0]}` : ''}`;
}

/** "in 1 d 13 h" or "5 min ago". It never rounds up, which would promise time that is not there. */
export function relative(millisecondsAhead: number): string {
  const size = Math.abs(millisecondsAhead);
  if (size < 1000) return 'just now';
  const distance = duration(size - (size % (size < 60_000 ? 1000 : 60_000)));
  return millisecondsAhead > 0 ? `in ${distance}` : `${distance} ago`;
}

export function figure(amount: number): string {
  return amount.toLocaleString('en');
}

export function count(amount: number, noun: string): string {
  return `${figure(amount)} ${noun}${amount === 1 ? '' : 's'}`;
}

/** `needs-attention` gives "Needs attention". */
export function label(word: string): string {
  return word.charAt(0).toUpperCase() + word.slice(1).replaceAll('-', ' ');
}
