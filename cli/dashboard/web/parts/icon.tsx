import type { VNode } from 'preact';

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5';

/** Strokes on a 16 by 16 grid. Each status has a shape of its own, so none rests on colour alone. */
const SHAPES = {
  check: `${RING}M5.25 8.25l2 2l3.5-4`,
  cross: `${RING}M6 6l4 4M10 6l-4 4`,
  alert: 'M8 2l6.5 11.5h-13zM8 6.75v2.5M8 11.4v.1',
  clock: `${RING}M8 4.75v3.5l2.25 1.25`,
  ring: RING,
  dash: `${RING}M5.5 8h5`,
  pause: `${RING}M6.5 6v4M9.5 6v4`,
  back: 'M5.5 2.5l-3 3l3 3M2.5 5.5h7a4 4 0 0 1 0 8h-3',
  spinner: 'M8 1.75a6.25 6.25 0 1 1-6.25 6.25',
  search: 'M7 2.5a4.5 4.5 0 1 0 0 9a4.5 4.5 0 0 0 0-9M10.5 10.5l3 3',
  theme: `${RING}v12.5M10.5 3v10M12.5 4.5v7`,
  user: 'M8 2.25a2.75 2.75 0 1 0 0 5.5a2.75 2.75 0 0 0 0-5.5M2.75 14a5.25 4 0 0 1 10.5 0',
  boxes: 'M2 9h5v5h-5zM9 9h5v5h-5zM5.5 2h5v5h-5z',
  up: 'M4.5 9.75l3.5-3.5l3.5 3.5',
  down: 'M4.5 6.25l3.5 3.5l3.5-3.5',
} as const;

export type IconName = keyof typeof SHAPES;

export function Icon({ name }: { name: IconName }): VNode {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={SHAPES[name]} />
    </svg>
  );
}
