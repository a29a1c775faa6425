import { expect, it } from 'vitest';
import { parseSelector, parseSelectorTerms } from '../../shared/model/selector.ts';

it.each([
  ['team=data platform', true],
  ['team = data platform , env=prod', true],
  ['team=data', false],
  ['team="data platform"', true],
  ["team!='data platform'", false],
  ['team in (web, "data platform"),env', true],
  ['team notin ("data platform")', false],
  ['env=prod legacy', false],
])('%s selects team=data platform: %s', (text, matches) => {
  expect(parseSelector(text)!({ env: 'prod', team: 'data platform' })).toBe(matches);
});

it.each(['', ' padded ', 'a,b', 'f(x)=!y', 'say "hi"', "it's", 'back\\slash', 'é 😀'])(
  'any value can be quoted: %j',
  (value) => {
    const quoted = JSON.stringify(value);
    expect(parseSelectorTerms(`a=${quoted},b notin (${quoted},it's),!c`)).toEqual([
      { key: 'a', values: [value], isWanted: true },
      { key: 'b', values: [value, "it's"], isWanted: false },
      { key: 'c', isWanted: false },
    ]);
  },
);

it.each([
  '',
  'a,',
  ',a',
  'a=',
  'a="b',
  'a="b"c',
  'a=b c=d',
  'a=b !c',
  'a!=b c',
  'a in (b c)',
  'a notin (b c)',
  'a in ()',
])('%j is no selector', (text) => expect(parseSelector(text)).toBeUndefined());
