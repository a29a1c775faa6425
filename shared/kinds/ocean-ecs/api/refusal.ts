import { SlipwayError, valueAt } from '../../../sdk/core.ts';
import type { Envelope } from './answers.ts';

/** Spot understood a request, and turned it down. */
export class Refusal extends SlipwayError {
  readonly #codes: readonly unknown[];

  constructor(call: string, status: number, { request, response }: Envelope, sent: unknown) {
    const errors = response.errors ?? [];
    const reasons = errors.map(({ code, field, message }) =>
      [code, field, message].filter(Boolean).join(': '),
    );
    const reason = withoutUserData(reasons.join('; '), sent) || 'it gave no reason';
    super(
      'vendor',
      `Spot refused ${call} (HTTP ${status}, request ${request?.id ?? 'without an id'}): ` +
        `${reason}${nameInstanceType(reason, sent)}`,
    );
    this.#codes = errors.map(({ code }) => code);
  }

  static hasCode(error: unknown, code: string): error is Refusal {
    return error instanceof Refusal && error.#codes.includes(code);
  }
}

/**
 * An answer may quote the request. Secrets inside encoded user data are beyond the engine's masking. A quote may be
 * cut or escaped, so pieces of the user data go too.
 */
export function withoutUserData(text: string, sent: unknown): string {
  const userData = valueAt(sent, ['cluster', 'compute', 'launchSpecification', 'userData']);
  if (typeof userData !== 'string' || userData === '') return text;
  return text
    .replaceAll(userData, '[user data]')
    .replace(/[a-z\d]{8,}/gi, (piece) => (userData.includes(piece.slice(-8)) ? '[user data]' : piece));
}

/** Spot calls a bad instance type by its position in the list: `"77" must be one of …`. */
function nameInstanceType(reason: string, sent: unknown): string {
  const list = /whitelist|blacklist/.exec(reason)?.[0];
  const position = /list[.[](\d+)|"(\d+)"/.exec(reason)?.slice(1).find(Boolean);
  if (list === undefined || position === undefined) return '';
  const type = valueAt(sent, ['cluster', 'compute', 'instanceTypes', list, position]);
  return typeof type === 'string' ? ` (spec.${list}[${position}] is "${type}")` : '';
}
