/** Expands environment variables as k0sctl does: in the whole text, before it is parsed. */
import { referenceTo } from '../../../../sdk/core.ts';
import { couldBeSecret, looksSecret } from '../../../../../cli/convert/secrets.ts';

export interface Expansion {
  readonly text: string;
  readonly secrets: Map<string, string>;
  /** Puts references, and what could not be expanded, where stand-ins have come through the parser. */
  restore(text: string): string | { unset: string };
}

const VARIABLE = /\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(?:(:?[-=+])([^}\n]*))?\}/g;
/** A stand-in is a plain word, so that it is valid YAML wherever the variable stood. */
const STAND_IN = /__slipway_(secret|unset)_(\w+?)_end__/g;

export function expandEnvironment(
  source: string,
  environment: Readonly<Record<string, string | undefined>>,
): Expansion {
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

  return {
    text: expand(source),
    secrets,
    restore(text) {
      const unset = [...text.matchAll(STAND_IN)].find(([, sort]) => sort === 'unset')?.[2];
      return unset === undefined
        ? text.replace(STAND_IN, (_, _sort, name: string) => referenceTo(name))
        : { unset };
    },
  };
}
