import * as z from 'zod';
import { canonicalJson, textMatching } from '../../../sdk/core.ts';
import { listOf, optionalBlock, optionalFlag, setOf, text, withRules } from '../../../sdk/rules.ts';

const DAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];
const MINUTES_IN_WEEK = 7 * 24 * 60;
const MOMENT = `(${DAYS.join('|')}):([01]?\\d|2[0-3]):[0-5]\\d`;
const WINDOW = new RegExp(`^${MOMENT}-${MOMENT}$`);

function minuteOfWeek(moment: string): number {
  const [day = '', hour, minute] = moment.split(':');
  return (DAYS.indexOf(day) * 24 + Number(hour)) * 60 + Number(minute);
}

/** Weeks wrap, so both the start and the end are measured forward from the window's own start. */
function startsWithin([moment = 0]: number[], [start = 0, end = 0]: number[]): boolean {
  const sinceStart = (minute: number): number => (minute - start + MINUTES_IN_WEEK) % MINUTES_IN_WEEK;
  return sinceStart(moment) < sinceStart(end);
}

export function isInWindow(window: string, instant: number): boolean {
  const date = new Date(instant);
  const moment = `${DAYS.at(date.getUTCDay() - 1)}:${date.getUTCHours()}:${date.getUTCMinutes()}`;
  return startsWithin([minuteOfWeek(moment)], window.split('-').map(minuteOfWeek));
}

const windowsSchema = listOf(textMatching(WINDOW, 'a window in UTC such as Fri:20:00-Mon:06:00')).min(1);

const separateWindowsSchema = windowsSchema.superRefine((windows, context) => {
  const spans = windows.map((window) =>
    WINDOW.test(window) ? window.split('-').map(minuteOfWeek) : undefined,
  );
  for (const [index, span] of spans.entries()) {
    const clash = spans
      .slice(0, index)
      .findIndex((other) => span && other && (startsWithin(span, other) || startsWithin(other, span)));
    if (clash >= 0)
      context.addIssue({ code: 'custom', path: [index], message: `must not overlap window ${clash}` });
  }
});

export const scheduledTaskSchema = z.strictObject({
  shutdown_hours: optionalBlock('When Ocean runs no instances.', {
    is_enabled: optionalFlag('Whether the windows apply.'),
    time_windows: separateWindowsSchema.describe(
      'Such as `Fri:20:00-Mon:06:00`, in UTC. They may not overlap.',
    ),
  }),
  tasks: setOf(
    z.strictObject({
      is_enabled: z.boolean().describe('Whether the task runs.'),
      cron_expression: text('When it runs: a Unix cron expression, in UTC. A plan checks a new one.'),
      task_type: z.literal('clusterRoll').describe('What it does.'),
    }),
    canonicalJson,
  )
    .optional()
    .describe('Rolls that Ocean starts by itself.'),
});

export const optimizeImagesSchema = withRules(
  z.strictObject({
    should_optimize_ecs_ami: z.boolean().describe('Let Ocean move to newer ECS-optimized images.'),
    perform_at: z.enum(['always', 'never', 'timeWindow']).describe('When it may do so.'),
    time_windows: windowsSchema.optional().describe('The windows for `timeWindow`, in UTC.'),
  }),
  [
    {
      path: ['time_windows'],
      message: 'is required when perform_at is timeWindow',
      isBroken: (block) => block.perform_at === 'timeWindow' && block.time_windows === undefined,
    },
  ],
);
