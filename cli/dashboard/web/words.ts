/** Formats values for display. */

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
] as const;

/** To its largest unit, or its largest two: `1 h 30 min`. */
export function duration(milliseconds: number, precision: 1 | 2 = 2): string {
  const seconds = Math.max(0, Math.round(milliseconds / 1000));
  const index = UNITS.findIndex(([, size]) => seconds >= size);
  const [large, small] = [UNITS[index], UNITS[index + 1]];
  if (!large) return '<1 s';
  if (precision === 1 || !small) return `${Math.round(seconds / large[1])} ${large[0]}`;
  const rest = Math.floor((seconds % large[1]) / small[1]);
  return `${Math.floor(seconds / large[1])} ${large[0]}${rest > 0 ? ` ${rest} ${small[0]}` : ''}`;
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
