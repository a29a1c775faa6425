/** A connection's `check_targets`: all that the checks of its clusters may call. */
import * as z from 'zod';

export const ARNS = {
  function: /^arn:[\w-]+:lambda:[\w-]+:\d{12}:function:[\w-]{1,64}(:[\w$-]{1,128})?$/,
  alarm: /^arn:[\w-]+:cloudwatch:[\w-]+:\d{12}:alarm:.{1,255}$/,
};

/** A server may read these as a slash or a step up, after the path has been compared. */
const AMBIGUOUS_PATH = /%(2f|5c|2e|25)|\.;/i;

function isPlainUrl(text: string): boolean {
  if (!URL.canParse(text) || /\s/.test(text)) return false;
  const { protocol, username, password, hash, pathname } = new URL(text);
  const isHttp = protocol === 'https:' || protocol === 'http:';
  return isHttp && username + password + hash === '' && !AMBIGUOUS_PATH.test(pathname);
}

export const checkUrlSchema = z
  .string()
  .max(2000)
  .refine(
    isPlainUrl,
    'must be an http:// or https:// URL with no user or fragment, and no escaped slash or dot',
  );

function isTarget(text: string): boolean {
  if (ARNS.function.test(text) || ARNS.alarm.test(text)) return true;
  return isPlainUrl(text) && !/[?*]/.test(text);
}

export const checkTargetsSchema = z
  .array(
    z
      .string()
      .max(500)
      .refine(isTarget, "must be a URL with no user, query or wildcard, or a function's or an alarm's ARN"),
  )
  .max(100);

/** Whether `url` has a target's origin, and its path or one below that. */
export function allowsUrl(targets: readonly string[], url: URL): boolean {
  return targets.filter(isPlainUrl).some((text) => {
    const target = new URL(text);
    const prefix = target.pathname.replace(/\/+$/, '');
    return target.origin === url.origin && `${url.pathname}/`.startsWith(`${prefix}/`);
  });
}

/** The ARNs among the targets of the alarm with this name. */
export function alarmsNamed(targets: readonly string[], name: string, region?: string): string[] {
  return [...new Set(targets)].filter(
    (arn) => ARNS.alarm.test(arn) && alarmNameOf(arn) === name && (region ?? regionOf(arn)) === regionOf(arn),
  );
}

export function regionOf(arn: string): string {
  return arn.split(':')[3] ?? '';
}

export function alarmNameOf(arn: string): string {
  return arn.split(':').slice(6).join(':');
}
