/** Whether a connection lets a check make its call. It is asked when a manifest arrives, and before every run. */
import { alarmsNamed, allowsUrl } from '../../model/check-targets.ts';
import { typeOfCheck, type Check } from '../../model/checks.ts';
import type { Violation } from '../../model/errors.ts';
import { isLoopback } from '../../model/fields.ts';
import { referenceTo, refersToSecret, SECRET_REFERENCE } from '../../model/secret-references.ts';
import { queryUrlOf } from './probes/prometheus.ts';

export interface Allowance {
  /** The connection's name. */
  readonly name: string;
  readonly checkTargets?: readonly string[];
  /** The names of its secrets. */
  readonly secrets: readonly string[];
}

/** The first reason why the check may not run. Its path starts inside the check. */
export function whyNotAllowed(check: Check, connection: Allowance): Violation | undefined {
  const { checkTargets: targets = [] } = connection;
  const { http, prometheus, cloudwatch_alarm: alarm, lambda } = check;
  const type = typeOfCheck(check);
  const unlisted = (field: string): Violation => ({
    path: [type, field],
    message: `is not among the check_targets of connection "${connection.name}"`,
  });

  if (lambda) return targets.includes(lambda.function_arn) ? undefined : unlisted('function_arn');
  if (alarm) {
    const arns = alarmsNamed(targets, alarm.name, alarm.region);
    if (arns.length === 0) return unlisted('name');
    return arns.length > 1
      ? { path: [type, 'name'], message: 'matches several check_targets; give its region' }
      : undefined;
  }
  const url = prometheus ? queryUrlOf(prometheus) : http && new URL(http.url);
  if (!url) return undefined;
  if (!allowsUrl(targets, url)) return unlisted('url');
  const [violation] = Object.entries(headersOf(check)).flatMap(([name, value]) => {
    const message = whyNotSendable(value, url, connection);
    return message === undefined ? [] : [{ path: [type, 'headers', name], message }];
  });
  return violation;
}

export function headersOf({ http, prometheus }: Check): Record<string, string> {
  return (http ?? prometheus)?.headers ?? {};
}

function whyNotSendable(header: string, url: URL, { name, secrets }: Allowance): string | undefined {
  if (refersToSecret(header) && url.protocol !== 'https:' && !isLoopback(url.hostname))
    return 'holds a secret, which is sent only over https://';
  const missing = [...header.matchAll(SECRET_REFERENCE)].find(([, secret = '']) => !secrets.includes(secret));
  return (
    missing &&
    `holds ${referenceTo(missing[1] ?? '')}, which is not among the secrets of connection "${name}"`
  );
}
