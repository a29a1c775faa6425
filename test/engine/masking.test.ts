import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { Masking } from '../../shared/engine/secrets/masking.ts';

const kind: any = { publicConnectionFields: ['endpoint'] };
const maskingOf = (secrets, fields = {}) => new Masking(kind, { kind: 'toy', secrets, ...fields });

describe('masking', () => {
  it('fills any secret in as plain text, and takes it out again', () => {
    fc.assert(
      fc.property(fc.string({ minLength: 4 }), (value) => {
        const masking = maskingOf({ A: value });
        const spec = { list: ['«${secret:A}»'] };
        expect(masking.fill(spec)).toEqual({ list: [`«${value}»`] });
        expect(masking.conceal(masking.fill(spec))).toEqual(spec);
      }),
      { seed: 1, examples: [['$&$1'], ['${secret:A}']] },
    );
  });

  it('prefers the longer of two secrets, and leaves references whole', () => {
    const masking = maskingOf({ SHORT: 'secret', LONG: 'secret-and-more' });
    expect(masking.conceal('secret-and-more ${secret:SHORT} secret')).toBe(
      '${secret:LONG} ${secret:SHORT} ${secret:SHORT}',
    );
  });

  it('redacts credentials in the spellings that a vendor may echo, but not the endpoint', () => {
    const key = 'k3y "with" spaces/and+signs';
    const masking = maskingOf({}, { endpoint: 'https://vendor.test', nested: { key } });
    const echoes = [key, JSON.stringify(key).slice(1, -1), encodeURIComponent(key), btoa(key)];
    expect(masking.redact(`https://vendor.test ${echoes.join(' ')}`)).toBe(
      `https://vendor.test${' [redacted]'.repeat(4)}`,
    );
  });

  it('hides what a field held before its secret was rotated or taken out', () => {
    const masking = maskingOf({ A: 'new-value' });
    const change = (path, to) => ({ path, from: 'old-value', to, effect: 'in-place' }) as const;
    const changes = masking.concealChanges(
      [change('a', 'new-value'), change('b', 'plain'), change('c', 'plain')],
      { b: '${secret:A}' },
    );
    expect(changes.map(({ from, to }) => [from, to])).toEqual([
      ['(sensitive)', '${secret:A}'],
      ['(sensitive)', 'plain'],
      ['old-value', 'plain'],
    ]);
  });
});
