/** Helm's two ways to write values, YAML and `--set`, read as Helm reads them and merged as Helm merges them. */
import { parse } from 'yaml';
import * as z from 'zod';
import { tryOrUndefined } from '../../model/errors.ts';
import { isRecord, sameJson, valueAt, withFallback, type Path } from '../../model/json.ts';

export type HelmValues = Record<string, unknown>;

/** Returns undefined unless it is a YAML mapping. The parser's error is dropped, as it may quote a secret. */
export function readValues(document: string | HelmValues): HelmValues | undefined {
  if (typeof document !== 'string') return document;
  return tryOrUndefined(() => {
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
    return z.record(z.string(), z.unknown()).parse(JSON.parse(JSON.stringify(values ?? {})));
  });
}

/** Mappings merge, and everything else is replaced. Later layers win. */
export function mergeValues(...layers: HelmValues[]): HelmValues {
  return layers.reduce((below, layer) => withFallback(layer, below), {});
}

/** `values`, less what it has in common with `layer`. */
export function subtractValues(values: HelmValues, layer: HelmValues): HelmValues {
  const kept = Object.entries(values).flatMap(([key, value]): [string, unknown][] => {
    const other = valueAt(layer, [key]);
    if (!isRecord(value) || !isRecord(other)) return sameJson(value, other) ? [] : [[key, value]];
    const rest = subtractValues(value, other);
    return Object.keys(rest).length > 0 ? [[key, rest]] : [];
  });
  return Object.fromEntries(kept);
}

const SET_SEGMENT = /(?:\\.|[^\\.[\]=,])+|\[(\d+)\]/g;
/** The names that `--set` takes. */
export const SET_NAME = /^(?:\\.|[^\\.[\]=,])+(?:\[\d{1,3}\]|\.(?:\\.|[^\\.[\]=,])+)*$/;

/** The path that a `--set` name such as `tolerations[0].key` or `labels.a\.b` stands for. */
export function pathOfSet(name: string): Path {
  return [...name.matchAll(SET_SEGMENT)].map(([key, index]) =>
    index === undefined ? key.replace(/\\(.)/g, '$1') : Number(index),
  );
}

/** A `--set` value, typed as Helm types it. */
export function valueOfSet(text: string): unknown {
  if (text === '{}') return [];
  const list = /^\{(.*)\}$/s.exec(text)?.[1];
  return list === undefined ? scalarOfSet(text) : list.split(/(?<!\\),/).map(scalarOfSet);
}

function scalarOfSet(text: string): unknown {
  if (/^(true|false|null)$/i.test(text)) return JSON.parse(text.toLowerCase());
  return /^(0|-?[1-9]\d{0,14})$/.test(text) ? Number(text) : text.replaceAll('\\,', ',');
}
