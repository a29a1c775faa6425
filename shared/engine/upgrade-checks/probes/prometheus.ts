import * as z from 'zod';
import type { CheckOf } from '../../../model/checks.ts';
import { exchangeHttp, jsonOf, urlOf } from '../../../sdk/http.ts';
import { describeFailure } from './http.ts';
import { HTTP_LIMITS, listing, unknown, type Caller, type Reading } from './probe.ts';

type Query = CheckOf<'prometheus'>;

const INFINITIES: Record<string, number> = { '+Inf': Infinity, '-Inf': -Infinity };
const SECONDS_IN: Record<string, number> = {
  ms: 0.001,
  s: 1,
  m: 60,
  h: 3600,
  d: 86_400,
  w: 604_800,
  y: 31_536_000,
};

/** Prometheus's default `--query.lookback-delta`: a selector with no range takes the last sample of this long. */
const INSTANT_LOOKBACK_SECONDS = 300;
const LABEL_LISTS = /\b(by|without|on|ignoring|group_left|group_right)\s*\([^)]*\)/gi;
const KEYWORD = /^(and|or|unless|atan2|bool|offset|group_left|group_right|inf|nan)$/i;

/** A time, and a number as text. */
const pointSchema = z
  .tuple([z.number(), z.string().regex(/^(NaN|[+-]Inf|-?\d[\d.e+-]*)$/)])
  .transform(([, text]) => ({ text, number: INFINITIES[text] ?? Number(text) }));
const seriesSchema = z.object({ metric: z.record(z.string(), z.string()), value: pointSchema });
type Series = z.infer<typeof seriesSchema>;

const responseSchema = z.discriminatedUnion('status', [
  z.object({ status: z.literal('error'), errorType: z.string(), error: z.string() }),
  z.object({
    status: z.literal('success'),
    warnings: z.array(z.string()).default([]),
    data: z.discriminatedUnion('resultType', [
      z.object({ resultType: z.literal('vector'), result: z.array(seriesSchema) }),
      z.object({ resultType: z.literal('scalar'), result: pointSchema }),
      z.object({ resultType: z.enum(['matrix', 'string']) }),
    ]),
  }),
]);

export function queryUrlOf({ url, query }: Query): URL {
  return urlOf(url, ['api', 'v1', 'query'], { query });
}

/** Whatever is wrong with Prometheus or with the query is no verdict on the application. */
export async function probePrometheus(check: Query, caller: Caller): Promise<Reading> {
  const request = { method: 'GET', url: queryUrlOf(check), ...caller };
  const response = await exchangeHttp(request, HTTP_LIMITS).catch(describeFailure);
  if (typeof response === 'string') return unknown(`Prometheus cannot be reached: ${response}`);
  if (response.isCut) return unknown('the result is larger than 1 MB; aggregate it');

  const body = responseSchema.safeParse(jsonOf(response)).data;
  if (body?.status === 'error') return unknown(`${body.errorType}: ${body.error}`);
  if (!body || response.status !== 200)
    return unknown(`HTTP ${response.status}, and not a result of numbers from Prometheus`, response.text);
  const { data, warnings } = body;
  if (!('result' in data)) return unknown(`the query gives a ${data.resultType}, and has to give numbers`);

  const reading = judge(
    check,
    data.resultType === 'scalar' ? [{ metric: {}, value: data.result }] : data.result,
  );
  // Thanos and remote reads warn when some of the series are missing.
  return reading.verdict === 'pass' && warnings.length > 0
    ? unknown(`the result may be partial: ${warnings.join('; ')}`)
    : reading;
}

function judge({ min = -Infinity, max = Infinity, no_data: noData }: Query, all: Series[]): Reading {
  const outside = all.flatMap((series) => {
    if (series.value.number < min) return `${spell(series)} (min ${min})`;
    return series.value.number > max ? `${spell(series)} (max ${max})` : [];
  });
  if (outside.length > 0) return listing('fail', outside);
  if (all.length === 0) return { verdict: noData, value: 'no data' };
  const idle = all.filter(({ value }) => Number.isNaN(value.number));
  if (idle.length > 0) return listing(noData, idle.map(spell));

  const values = all.map(({ value }) => value).sort((left, right) => left.number - right.number);
  const range = `${values[0]?.text} to ${values.at(-1)?.text} in ${values.length} series`;
  return { verdict: 'pass', value: values.length === 1 ? String(values[0]?.text) : range };
}

function spell({ metric, value }: Series): string {
  const labels = Object.entries(metric).flatMap(([name, text]) =>
    name === '__name__' ? [] : `${name}="${text}"`,
  );
  return labels.length === 0 ? value.text : `${value.text} for {${labels.join(', ')}}`;
}

/**
 * How far back a query reads, in seconds. For that long, it may answer from samples of before the upgrade. A subquery
 * adds to the range inside it. An offset is left out: it compares with the past on purpose.
 */
export function lookbackOf({ query }: Query): number {
  const code = query.replaceAll(/"(\\.|[^"\\])*"|'(\\.|[^'\\])*'|`[^`]*`|#.*/g, '');
  const longest = (pattern: RegExp): number =>
    Math.max(0, ...[...code.matchAll(pattern)].map(([, duration = '']) => secondsIn(duration)));
  const instant = hasInstantSelector(code) ? INSTANT_LOOKBACK_SECONDS : 0;
  return Math.max(instant, longest(/\[\s*(\d\w*)\s*\]/g)) + longest(/\[\s*(\d\w*)\s*:/g);
}

/** Whether a metric's name or its labels stand with no range after them. `code` has no strings or comments. */
function hasInstantSelector(code: string): boolean {
  const tokens = code.replaceAll(LABEL_LISTS, ' ').match(/\{[^}]*\}|\[[^\]]*\]|[\w:.]+|\S/g) ?? [];
  return tokens.some((token, index) => {
    const isSelector = /^[{a-z_:]/i.test(token) && !KEYWORD.test(token);
    // A function's arguments, the name's labels, or a range that is no subquery.
    return isSelector && !/^([({]|\[[^:]*$)/.test(tokens[index + 1] ?? '');
  });
}

function secondsIn(duration: string): number {
  return [...duration.matchAll(/(\d+)(ms|[a-z])?/g)].reduce(
    (total, [, amount, unit = 's']) => total + Number(amount) * (SECONDS_IN[unit] ?? 0),
    0,
  );
}
