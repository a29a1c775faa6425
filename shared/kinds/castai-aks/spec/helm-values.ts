/** Helm's two ways to write values, read here so that Helm gets one document, on its standard input. */
import { parse } from 'yaml';
import * as z from 'zod';
import { isRecord, LIMITS, SECRET_REFERENCE, type Path } from '../../../sdk/core.ts';

export type Values = Record<string, unknown>;

/** Undefined for what is not a YAML mapping. The parser's complaint is dropped, as it may quote a secret. */
export function readValues(document: string | Values): Values | undefined {
  if (typeof document !== 'string') return document;
  try {
    // Helm reads YAML 1.1, where `yes` and `off` are booleans, but it leaves dates and `1:30` as text.
    const values: unknown = parse(document, {
      version: '1.1',
      customTags: (tags) =>
        tags.filter(
          (tag) => typeof tag === 'string' || !(tag.tag.endsWith(':timestamp') || tag.format === 'TIME'),
        ),
      uniqueKeys: false,
      logLevel: 'error',
    });
    if (values === null) return {};
    return isRecord(values)
      ? z.record(z.string(), z.unknown()).parse(JSON.parse(JSON.stringify(values)))
      : undefined;
  } catch {
    return undefined;
  }
}

const SET_SEGMENT = /(?:\\.|[^\\.[\]=,])+|\[(\d+)\]/g;
const SET_NAME = /^(?:\\.|[^\\.[\]=,])+(?:\[\d{1,3}\]|\.(?:\\.|[^\\.[\]=,])+)*$/;

/** The path that a `--set` name such as `tolerations[0].key` or `labels.a\.b` stands for. */
export function pathOfSet(name: string): Path {
  return [...name.matchAll(SET_SEGMENT)].map(([key, index]) =>
    index === undefined ? key.replace(/\\(.)/g, '$1') : Number(index),
  );
}

/** A `--set` value, typed as Helm types it. */
export function valueOfSet(text: string): unknown {
  if (/^\{.*\}$/s.test(text))
    return text === '{}'
      ? []
      : text
          .slice(1, -1)
          .split(/(?<!\\),/)
          .map(scalarOfSet);
  return scalarOfSet(text);
}

function scalarOfSet(text: string): unknown {
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase());
  return /^(0|-?[1-9]\d{0,14})$/.test(text) ? Number(text) : text.replaceAll('\\,', ',');
}

const documentSchema = z.union(
  [z.string(), z.record(z.string(), z.unknown())],
  'must be YAML text or a mapping',
);

export const valuesSchema = z
  .array(
    documentSchema.refine(
      (document) =>
        typeof document !== 'string' ||
        readValues(document.replace(SECRET_REFERENCE, 'secret')) !== undefined,
      'must be valid YAML that holds a mapping',
    ),
  )
  .max(LIMITS.members)
  .default([]);

export const scalarSchema = z.union(
  [z.string(), z.number(), z.boolean()],
  'must be text, a number or a boolean',
);

export const setsSchema = z.record(
  z
    .string()
    .regex(SET_NAME, 'is not a name that `helm --set` takes, such as a.b[0].c')
    .refine((name) => pathOfSet(name).length <= LIMITS.nesting, `is deeper than ${LIMITS.nesting} levels`),
  scalarSchema,
);
