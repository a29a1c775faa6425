import { createHash } from 'node:crypto';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { redactor } from '../../shared/engine/secrets/redaction.ts';
import { SlipwayError } from '../../shared/model/errors.ts';
import { startToyWith, toy } from './toy.ts';

const MASK = '█';
const redact = (secret, text) => redactor([[secret, MASK]])(text);
const check = <T>(property: fc.IProperty<T>, numRuns = 100) => fc.assert(property, { seed: 1, numRuns });
const noise = (seed, bytes) => createHash('shake128', { outputLength: bytes }).update(`${seed}`).digest();

const hex = (character, digits) => character.charCodeAt(0).toString(16).padStart(digits, '0');
const json = (text) => JSON.stringify(text).slice(1, -1);
const unicode = (text, pattern) => text.replace(pattern, (found) => `\\u${hex(found, 4)}`);
const HTML = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": '#039', '/': 'sol', é: 'eacute' };
const ESCAPES: Record<string, (text: string) => string> = {
  json,
  go: (text) => unicode(json(text), /[<>&]/g),
  php: (text) => unicode(json(text).replaceAll('/', '\\/'), /[^ -~]/g),
  'python bytes': (text) =>
    Buffer.from(text)
      .toString('latin1')
      .replace(/['\\]/g, '\\$&')
      .replace(/[^ -~]/g, (found) => `\\x${hex(found, 2)}`),
  'html by name': (text) => text.replace(/[&<>"'/é]/g, (found) => `&${HTML[found]};`),
  'html by number': (text) => text.replace(/\W/gu, (found) => `&#x${found.codePointAt(0)!.toString(16)};`),
  percent: encodeURIComponent,
  'percent in lower case': (text) => encodeURIComponent(text).replace(/%../g, (found) => found.toLowerCase()),
  form: (text) => new URLSearchParams({ a: text }).toString().slice(2),
  'single quotes': (text) => text.replaceAll("'", `'\\''`),
  shlex: (text) => text.replaceAll("'", `'"'"'`),
  'double quotes': (text) => text.replace(/["$`\\]/g, '\\$&'),
  'other whitespace': (text) => text.replace(/\s+/g, '\r\n    '),
};
const escapes = fc.constantFrom(...Object.keys(ESCAPES));

const UNITS = Array.from('abcnuxzABZ0149 \n\t"\'\\/+&<>%$=;#-_.éж😀');
const secrets = fc
  .string({ unit: fc.constantFrom(...UNITS), minLength: 2, maxLength: 150, size: 'max' })
  .map((middle) => `K${middle}7`);
const tokens = fc.nat().map((seed) =>
  noise(seed, 45)
    .toString('base64url')
    .replace(/^\W|\W$/g, 'Q'),
);

describe('a secret is masked', () => {
  it.each(Object.keys(ESCAPES))('escaped as %s', (name) => {
    check(
      fc.property(secrets, (secret) => {
        expect(redact(secret, `Bad key (${ESCAPES[name](secret)}), sorry`)).toBe(`Bad key (${MASK}), sorry`);
      }),
      40,
    );
  });

  it('escaped twice, in any order', () => {
    check(
      fc.property(secrets, escapes, escapes, (secret, inner, outer) => {
        expect(redact(secret, `Bad key (${ESCAPES[outer](ESCAPES[inner](secret))}), sorry`)).toBe(
          `Bad key (${MASK}), sorry`,
        );
      }),
      400,
    );
  });

  it('as it is, whatever it holds and whatever is beside it', () => {
    const beside = fc.constantFrom('', '\\', '%', '%4', '&', '1', ';', '"', ' ');
    check(
      fc.property(
        fc.string({ unit: fc.constantFrom(...UNITS), minLength: 4 }),
        beside,
        beside,
        (secret, before, after) => {
          expect(redact(secret, `(${before}${secret}${after})`)).not.toContain(secret);
          expect(redact(secret, `(${secret})`)).toBe(`(${MASK})`);
        },
      ),
      400,
    );
    expect(redact(`"' \\`, `a "' \\ b \\"' \\\\ c`)).toMatch(/^a █ b \\?█ c$/);
  });

  it('folded into lines of any width', () => {
    check(
      fc.property(tokens, fc.integer({ min: 1, max: 40 }), (token, width) => {
        const folded = token.match(new RegExp(`.{1,${width}}`, 'g'))!.join('\\\n  ');
        expect(redact(token, `key: ${folded} is wrong`)).toBe(`key: ${MASK} is wrong`);
      }),
    );
  });

  it('in base64 or base64url, at any place in a longer value, escaped before or after', () => {
    const encodings = fc.constantFrom<BufferEncoding>('base64', 'base64url');
    const same = (text) => text;
    const wrappers = fc.constantFrom(same, ESCAPES.php, ESCAPES.percent, (text) =>
      text.replace(/.{20}/g, '$&\n'),
    );
    check(
      fc.property(
        secrets,
        fc.nat(8),
        encodings,
        fc.constantFrom(same, json),
        wrappers,
        (secret, lead, encoding, inner, outer) => {
          const encoded = Buffer.from(`${'('.repeat(lead)}${inner(secret)}))))`).toString(encoding);
          const [before, after, ...more] = redact(secret, `Basic ${outer(encoded)}!`).split(MASK);
          // No digit is left that holds any bit of the secret.
          expect(before).toBe(`Basic ${outer(encoded.slice(0, Math.floor((lead * 4) / 3)))}`);
          expect(decodeURIComponent(after).replace(/[\n\\=!]/g, '').length).toBeLessThanOrEqual(6);
          expect(more).toEqual([]);
        },
      ),
      300,
    );
    expect(redact('hunter2', `Basic ${btoa('hunter2')}.`)).toBe(`Basic ${MASK}.`);
  });

  it('when only its start or its end is left beside an ellipsis', () => {
    check(
      fc.property(
        tokens,
        fc.integer({ min: 4, max: 59 }),
        fc.constantFrom('…', '...', ' [...] ', '&hellip;'),
        (token, kept, dots) => {
          expect(redact(token, `Got ${token.slice(0, kept)}${dots}${token.slice(-kept)} instead`)).toBe(
            `Got ${MASK}${dots}${MASK} instead`,
          );
        },
      ),
    );
  });

  it("when the text's start or end cuts it", () => {
    check(
      fc.property(tokens, fc.integer({ min: 6, max: 59 }), (token, kept) => {
        expect(redact(token, `${token.slice(-kept)} and ${token.slice(0, kept)}`)).toBe(
          `${MASK} and ${MASK}`,
        );
      }),
    );
  });

  it('when any long piece of it is quoted', () => {
    check(
      fc.property(tokens, fc.nat(40), fc.integer({ min: 12, max: 20 }), (token, start, length) => {
        expect(redact(token, `Near (${token.slice(start, start + length)}) in line 1`)).toBe(
          `Near (${MASK}) in line 1`,
        );
      }),
    );
  });

  it.each([
    ['s3cr3t/and+more', 'key=s3cr3t%2…', `key=${MASK}%2…`],
    ['s3cr3t/and+more', `Basic ${btoa('s3cr3t/and').slice(0, 12)}…`, `Basic ${MASK}…`],
    ["K'%a7", 'Got K&#039;%a7', `Got ${MASK}`],
    ['correct horse battery staple', 'Got correct horse ba', `Got ${MASK}`],
    ['correct horse battery staple', 'Got correct horse', `Got ${MASK}`],
    ['correct horse battery staple', 'Got correct…', `Got ${MASK}…`],
    ['https://hooks.example.com/a1', 'POST https://hooks.example.com/a1 failed', `POST ${MASK} failed`],
  ])('%s in %s', (secret, text, masked) => expect(redact(secret, text)).toBe(masked));

  it('under its own mask, among others that begin alike', () => {
    const pem = (seed) =>
      `-----BEGIN PRIVATE KEY-----\n${noise(seed, 300).toString('base64')}\n-----END PRIVATE KEY-----`;
    const masks: [string, string][] = [
      [pem(1), 'one'],
      [pem(2), 'two'],
      ['abcd', 'short'],
      ['abcd-efgh', 'long'],
    ];
    expect(redactor(masks)(`${json(pem(2))}, ${pem(1).slice(0, 200)}, abcd-efgh, abcd`)).toBe(
      'two, one, long, short',
    );
  });

  it('in the largest text, from the largest connection, however they repeat themselves', () => {
    const key = noise(1, 48_000).toString('base64');
    const filler = noise(2, 90_000).toString('base64');
    expect(redact(key, `${filler} (${encodeURIComponent(key)})`) === `${filler} (${MASK})`).toBe(true);
    // Quadratic work would not end here.
    expect(redact(`${'a'.repeat(64_000)}b`, 'a'.repeat(256_000))).toBe(MASK);
    for (const unit of ['\\', '%25', ' ', '&', '….', 'https://a'])
      expect(redact(key.slice(0, 40), unit.repeat(256_000 / unit.length))).not.toContain(MASK);
  });
});

describe('an ordinary message is left as it is', () => {
  it.each([
    ['test', 'The remote state is locked.'],
    ['a"b\'', 'That is not a bad idea.'],
    ['a\\\\\\', 'That is not a bad idea.'],
    ['%41%42', 'Plan AB failed.'],
    ['ting-7f3c9a1e5b8d', 'Waiting...'],
    ['secret', 'Set ${secret:A} and ${secret:my-secret}.'],
    [
      'sandbox-hopsworks-key-7f3c9a1e5b8d4026-opens-nothing-real',
      'sandbox-hopsworks is refused. Set sandbox-hopsworks',
    ],
    ['https://api.vendor.example.com/hooks/7f3c9a1e5b8d', 'Could not reach https://api.vendor.example.com'],
    ['server: https://10.20.30.40:6443\ntoken: 7f3c9a1e5b8d', 'https://10.20.30.40:6443/version gave 503...'],
    ['7f3c9a1e5b8d4026', 'C:\\new 100%25 &amp; \\u00e9 é Zm9v== "quoted"…'],
  ])('%j in %j', (secret, text) => expect(redact(secret, text)).toBe(text));

  it('whatever the secrets', () => {
    check(
      fc.property(fc.array(tokens), fc.lorem({ mode: 'sentences' }), fc.webUrl(), (values, prose, url) => {
        const text = `${prose} ${url}... \${secret:NAME} ${prose}`;
        expect(redactor(values.map((value) => [value, MASK]))(text)).toBe(text);
      }),
    );
  });
});

it("keeps a credential that a vendor's error quotes, escaped and cut, out of all that is shown or stored", async () => {
  const { slipway, driver } = await startToyWith();
  const key = 'Zq81/Xw27&Vr63+Tp45"Sm09<Lk72';
  await slipway.setConnection('toys', { kind: 'toy', key });
  const echoes = [ESCAPES.go(ESCAPES.php(key)), btoa(`me:${key}`), `${ESCAPES.form(key).slice(0, 11)}…`];
  driver.actions.scale.start = () =>
    Promise.reject(new SlipwayError('vendor', `Toy refused (${echoes.join(') (')})`));

  const operation = await slipway.apply(toy({ nodes: 2 }));
  const everything: unknown[] = [operation];
  for await (const item of slipway.stack.database.items()) everything.push(item);
  expect(JSON.stringify(operation)).toContain('Toy refused ([redacted]) (bWU6[redacted]) ([redacted]…)');
  expect(JSON.stringify(everything)).not.toMatch(/Zq81|Xw27|Lk72|WnE4MS9Y/);
});
