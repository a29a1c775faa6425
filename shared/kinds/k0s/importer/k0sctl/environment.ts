/** Expands environment variables as k0sctl does: in the whole text, before it is parsed. */
import { referenceTo } from '../../../../sdk/core.ts';
import type { SourceFile } from '../../../../sdk/importer/contract.ts';
import { couldBeSecret, looksSecret } from '../../../../sdk/importer/secrets.ts';

const VARIABLE = /\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(?:(:?[-=+])([^}\n]*))?\}/g;
/** A placeholder is a plain word, so that it is valid YAML wherever the variable was. */
const PLACEHOLDER = /__slipway_(secret|unset)_(\w+?)_end__/g;

/** Secret and unset variables become placeholders, for `restoreVariables` to find in the parsed values. */
export function expandEnvironment(
  source: string,
  environment: SourceFile['environment'],
): { text: string; secrets: Map<string, string> } {
  const secrets = new Map<string, string>();

  function expand(text: string): string {
    return text.replace(
      VARIABLE,
      (_whole, bare?: string, braced?: string, operator?: string, other?: string) => {
        const name = bare ?? braced;
        if (name === undefined) return '$';
        const given = Object.hasOwn(environment, name) ? environment[name] : undefined;
        const isSet = given !== undefined && (given !== '' || !operator?.startsWith(':'));
        if (operator?.endsWith('+')) return isSet ? expand(other ?? '') : '';
        const value = isSet || operator === undefined ? given : expand(other ?? '');
        if (looksSecret(name) && (value === undefined || couldBeSecret(value))) {
          if (value !== undefined) secrets.set(name, value);
          return `__slipway_secret_${name}_end__`;
        }
        return value ?? `__slipway_unset_${name}_end__`;
      },
    );
  }

  return { text: expand(source), secrets };
}

/** Returns the text with a reference for each secret, or the name of the first variable that is not set. */
export function restoreVariables(text: string): string | { unset: string } {
  const unset = [...text.matchAll(PLACEHOLDER)].find(([, sort]) => sort === 'unset')?.[2];
  return unset === undefined
    ? text.replace(PLACEHOLDER, (_, _sort, name: string) => referenceTo(name))
    : { unset };
}
