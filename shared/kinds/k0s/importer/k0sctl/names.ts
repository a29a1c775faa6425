/** k0sctl spells in camelCase what a spec spells in snake_case. */
import { isMapping } from '../../../../sdk/importer/contract.ts';

export function toSpecNames(value: unknown): unknown {
  return renamed(value, (key) => key.replace(/[A-Z]+/g, (letters) => `_${letters.toLowerCase()}`));
}

export function toK0sctlNames(value: unknown): unknown {
  return renamed(value, (key) => {
    if (key === 'k0s_download_url') return 'k0sDownloadURL';
    return key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
  });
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
