/** k0sctl spells in camelCase what a spec spells in snake_case. */
import { isMapping } from '../../../../sdk/importer/contract.ts';

const IRREGULAR: readonly (readonly [k0sctl: string, spec: string])[] = [
  ['k0sDownloadURL', 'k0s_download_url'],
];

export function toSpecNames(value: unknown): unknown {
  return renamed(
    value,
    (key) =>
      IRREGULAR.find(([theirs]) => theirs === key)?.[1] ??
      key.replace(/[A-Z]+/g, (letters) => `_${letters.toLowerCase()}`),
  );
}

export function toK0sctlNames(value: unknown): unknown {
  return renamed(
    value,
    (key) =>
      IRREGULAR.find(([, ours]) => ours === key)?.[0] ??
      key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase()),
  );
}

/** The keys of `environment` are the user's, and those of `options` are OpenSSH's. */
function renamed(value: unknown, rename: (key: string) => string): unknown {
  if (Array.isArray(value)) return value.map((item) => renamed(item, rename));
  if (!isMapping(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, item]) => [
      rename(key),
      key === 'environment' || key === 'options' ? item : renamed(item, rename),
    ]),
  );
}
