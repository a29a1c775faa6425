/** An event in words, for mail, chat and webhooks. */
import * as z from 'zod';
import { isProtectedUrl, nameSchema } from './fields.ts';
import { parse } from './validation.ts';

/** Plain text throughout. Only `description` has line breaks. */
export interface Notification {
  readonly title: string;
  readonly description: string;
  readonly next?: { readonly purpose: string; readonly command: string };
}

/** Unlike a vendor's endpoint it may have a query, where some services put the token. */
export const webhookUrlSchema = z.string().refine((text) => {
  if (!URL.canParse(text)) return false;
  const url = new URL(text);
  return isProtectedUrl(url) && url.username + url.password === '';
}, 'must be an https:// URL with no user or password (http:// is allowed on loopback only)');

function ifValid<Value>(schema: z.ZodType<Value>): z.ZodType<Value | undefined> {
  return schema.optional().catch(undefined);
}

/** Looser than `eventSchema`, so that an event of a newer type is still delivered. */
const eventSchema = z.object({
  id: z.string(),
  type: z.string(),
  time: z.string(),
  summary: z.string(),
  // These two go into commands, so they must be safe in a shell.
  cluster: ifValid(nameSchema),
  rollout: ifValid(nameSchema),
  labels: ifValid(z.record(z.string(), z.string())),
  operation: ifValid(z.string()),
  waitingFor: ifValid(z.string()),
  error: ifValid(z.string()),
  reason: ifValid(z.string()),
  paths: ifValid(z.array(z.string())),
});

export function notificationOf(input: unknown): Notification {
  const event = parse(eventSchema, input, 'The event');
  const facts = {
    Cluster: event.cluster,
    Labels: Object.entries(event.labels ?? {})
      .map(([key, value]) => `${key}=${value}`)
      .join(', '),
    Differs: event.paths?.join(', '),
    Operation: event.operation,
    Rollout: event.rollout,
    Time: event.time,
    Event: `${event.type} ${event.id}`,
  };
  const lines = Object.entries(facts).flatMap(([name, value]) => (value ? `${name}: ${oneLine(value)}` : []));
  const cause = (event.error ?? event.reason)?.split('\n').map(oneLine).join('\n');
  return {
    title: oneLine(event.summary),
    description: [cause, lines.join('\n')].filter(Boolean).join('\n\n'),
    next: nextStep(event),
  };
}

/** A notification may be read much later, so no command changes anything without showing it and asking first. */
function nextStep({ type, cluster, rollout, waitingFor }: z.infer<typeof eventSchema>): Notification['next'] {
  const to = (purpose: string, words: string): Notification['next'] => ({
    purpose: `To ${purpose}`,
    command: `slipway ${words}`,
  });
  if (cluster === undefined) return rollout ? to('see its waves', `rollout watch ${rollout}`) : undefined;
  if (waitingFor === 'approval') return to('review and approve it', `approve ${cluster}`);
  switch (type) {
    case 'drift.found':
    case 'health.changed':
      return to('check it now', `drift ${cluster}`);
    case 'support.ending':
    case 'expiry.near':
    case 'expiry.held':
      return to('see the cluster', `get ${cluster}`);
    case 'backup.missed':
      return to('see the backups that it has', `backup ${cluster} --list`);
    default:
      return to('see its operations', `history ${cluster}`);
  }
}

/** Also drops control characters, and those that reverse the direction of text. */
function oneLine(text: string): string {
  return text
    .toWellFormed()
    .replace(/[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]+/gu, ' ')
    .trimEnd();
}
