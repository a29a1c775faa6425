import { describe, expect, it } from 'vitest';
import {
  mergeValues,
  pathOfSet,
  readValues,
  subtractValues,
  valueOfSet,
} from '../../shared/sdk/helm/values.ts';

describe('Helm values', () => {
  it('reads YAML as Helm does', () => {
    const text = 'a: yes\nb: 2030-01-07\nc: 1:30\nd: &d { e: 1 }\nf: { <<: *d }\ng: null';
    expect(readValues(text)).toEqual({
      a: true,
      b: '2030-01-07',
      c: '1:30',
      d: { e: 1 },
      f: { e: 1 },
      g: null,
    });
    expect(readValues('# nothing')).toEqual({});
  });

  it('reads names and values as --set does', () => {
    expect(pathOfSet('a.b[2].c\\.d')).toEqual(['a', 'b', 2, 'c.d']);
    expect(['true', '12', '012', '1.5', '{a,2}', 'a\\,b', 'null'].map(valueOfSet)).toEqual([
      true,
      12,
      '012',
      '1.5',
      ['a', 2],
      'a,b',
      null,
    ]);
  });

  it('merges mappings and replaces lists, and can take a layer out again', () => {
    const layer = { image: { tag: 'v2' }, args: ['b'] };
    const values = mergeValues({ image: { name: 'agent', tag: 'v1' }, args: ['a'] }, layer);
    expect(values).toEqual({ image: { name: 'agent', tag: 'v2' }, args: ['b'] });
    expect(subtractValues(values, layer)).toEqual({ image: { name: 'agent' } });
  });
});
