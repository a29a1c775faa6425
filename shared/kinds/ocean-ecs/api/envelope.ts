/** The envelope of Spot's responses, its errors, and what may be quoted of them. */
import * as z from 'zod';
import type { ApiRequest, VendorError } from '../../../sdk/api-client.ts';
import { valueAt } from '../../../sdk/core.ts';
import { Refusal } from '../../../sdk/rejections.ts';

/** Missing items are an empty list only if the count says so. */
export const envelopeSchema = z
  .object({ response: z.object({ items: z.array(z.unknown()).nullish(), count: z.number().nullish() }) })
  .transform(({ response: { items, count } }) => ({ payload: items ?? (count === 0 ? [] : undefined) }));

const text = z.string().nullish();
const errorSchema = z.object({
  request: z.object({ id: text }).nullish(),
  response: z.object({ errors: z.array(z.object({ code: text, message: text, field: text })).nullish() }),
});

export function readError(body: unknown, sent: ApiRequest): VendorError | undefined {
  const parsed = errorSchema.safeParse(body).data;
  if (!parsed) return undefined;
  const errors = parsed.response.errors ?? [];
  const codes = errors.flatMap(({ code }) => code ?? []);
  const reasons = errors.map(({ code, field, message }) => [code, field, message].filter(Boolean).join(': '));
  const reason = reasons.join('; ') || 'it gave no reason';
  return {
    message: `${reason}${nameInstanceType(reason, sent.body)}`,
    requestId: parsed.request?.id ?? undefined,
    codes,
    // Spot does not document its not-found for a delete, so the delete step judges every refusal itself.
    isNotFound: codes.includes('CANT_GET_OCEAN_CLUSTER') && sent.method !== 'DELETE',
  };
}

/** A refusal that is about the request, and not about the token's permissions. */
export function isRequestRefused(error: unknown): error is Refusal {
  return error instanceof Refusal && error.status !== 403;
}

/**
 * A response may quote the request, and the engine cannot mask a secret inside encoded user data. A quote may be
 * cut or escaped, so pieces of the user data are removed too.
 */
export function withoutUserData(quote: string, sent: unknown): string {
  const userData = valueAt(sent, ['cluster', 'compute', 'launchSpecification', 'userData']);
  if (typeof userData !== 'string' || userData === '') return quote;
  return quote
    .replaceAll(userData, '[user data]')
    .replace(/[a-z\d]{8,}/gi, (piece) => (userData.includes(piece.slice(-8)) ? '[user data]' : piece));
}

/** Spot refers to a bad instance type by its position in the list: `"77" must be one of …`. */
function nameInstanceType(reason: string, sent: unknown): string {
  const list = /whitelist|blacklist/.exec(reason)?.[0];
  const position = /list[.[](\d+)|"(\d+)"/.exec(reason)?.slice(1).find(Boolean);
  if (list === undefined || position === undefined) return '';
  const type = valueAt(sent, ['cluster', 'compute', 'instanceTypes', list, position]);
  return typeof type === 'string' ? ` (spec.${list}[${position}] is "${type}")` : '';
}
