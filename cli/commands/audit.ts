import * as z from 'zod';
import { auditTimeSchema } from '../../shared/model/audit.ts';
import { isoTime } from '../../shared/model/clock.ts';
import { durationSchema, secondsOf } from '../../shared/model/fields.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { CommandDefinition } from '../context.ts';
import { checkedOption, selectorOption } from './options.ts';

const timeSchema = z
  .string()
  .refine(
    (text) => z.union([auditTimeSchema, durationSchema]).safeParse(text).success,
    'must be a date such as 2030-01-31, a time with its zone such as 2030-01-31T09:00:00Z, or a duration such as 7d',
  );

export const audit: CommandDefinition = {
  description: 'List who changed what, fetched credentials or changed a connection, newest first',
  formats: ['csv'],
  takes: () => [
    checkedOption(
      '--since <time>',
      'from this date in UTC, this time, or this long ago, such as 7d',
      timeSchema,
    ),
    checkedOption('--until <time>', 'before this; `--until 2030-02-01` ends with January', timeSchema),
    selectorOption('only clusters that had these labels'),
  ],
  async run(context, { since, until, selector }: Partial<Record<'since' | 'until' | 'selector', string>>) {
    const query = { since: since && instantOf(since), until: until && instantOf(until), selector };
    const [entries, { renderAudit, renderAuditAsCsv }] = await Promise.all([
      context.api.list(ROUTES.listAudit, { query }),
      import('../render/audit.ts'),
    ]);
    context.print(entries, context.output === 'csv' ? renderAuditAsCsv : renderAudit);
  },
};

function instantOf(time: string): string {
  if (!durationSchema.safeParse(time).success) return time;
  return isoTime(Math.max(0, Date.now() - secondsOf(time) * 1000));
}
