import { describe, expect, it } from 'vitest';
import { withValueAt } from '../../shared/model/json.ts';
import { asChanges, compare, ignoringEmpty, inAnyOrder, withDifferences } from '../../shared/sdk/compare.ts';

/** The paths that differ in one field with these traits. */
function differing(flags, observed, wanted, previous?) {
  const sides = { observed: { a: observed }, wanted: { a: wanted }, previous: { a: previous } };
  return compare({ a: { flags } }, sides).differences.map(({ path }) => path.join('.'));
}

describe('the three-way diff', () => {
  it.each([
    ['an omitted field is cleared', {}, [1, undefined], ['a']],
    [
      'a list is one value',
      {},
      [
        [1, 2],
        [1, 3],
      ],
      ['a'],
    ],
    [
      'a block is compared member by member',
      {},
      [
        { b: 1, c: 1 },
        { b: 1, d: 1 },
      ],
      ['a.c', 'a.d'],
    ],
    ['a map is one value', { isWhole: true }, [{ b: 1 }, { b: 2 }], ['a']],
    ['the vendor may choose', { ifOmitted: 'keep' }, [1, undefined, 1], []],
    ['a zero leaves it to the vendor', { ifOmitted: 'keep' }, [1, 0], []],
    ['false does not', { ifOmitted: 'keep' }, [true, false], ['a']],
    [
      'only our own values are cleared',
      { ifOmitted: 'clear-own-value' },
      [{ b: 1, c: 2, d: 3 }, undefined, { b: 1, c: 1 }],
      ['a.b'],
    ],
    [
      'our own block goes whole',
      { ifOmitted: 'clear-own-block' },
      [{ b: 1, d: 3 }, undefined, { b: 1 }],
      ['a'],
    ],
    [
      'a block that someone changed stays',
      { ifOmitted: 'clear-own-block' },
      [{ b: 1, c: 2 }, undefined, { b: 1, c: 1 }],
      [],
    ],
    ['drift alone is no edit', { needsEdit: true }, [2, 1, 1], []],
    ['a newly set field is an edit', { needsEdit: true }, [2, 1], ['a']],
    ['absence may stand for a value', { unset: 'none' }, ['none', undefined], []],
    ['the vendor may imply a value', { implied: true }, [undefined, true], []],
    ['a manifest implies nothing', { implied: true }, [true, undefined], ['a']],
    ['empty may mean absent', { compareAs: ignoringEmpty }, [undefined, { b: false, c: [] }], []],
    [
      'order may mean nothing',
      { compareAs: inAnyOrder },
      [
        [1, 2],
        [2, 1],
      ],
      [],
    ],
    ['an empty block means nothing', {}, [undefined, {}], []],
    ['unless it counts', { countsIfEmpty: true }, [undefined, {}], ['a']],
    ['a field may not apply', { appliesIf: (block) => block.a !== 2 }, [1, 2], []],
  ])('%s', (_rule, flags, [observed, wanted, previous], paths) => {
    expect(differing(flags, observed, wanted, previous)).toEqual(paths);
  });

  it('needs no edit where there is no previous spec, and skips what is not on the wire', () => {
    const mapping = { a: { flags: { needsEdit: true, effect: 'replace' } }, b: { wire: false } };
    expect(compare(mapping, { observed: { a: 1 }, wanted: { a: 2, b: 2 } }).differences).toEqual([
      { path: ['a'], from: 1, to: 2, effect: 'replace' },
    ]);
  });

  it("matches a list's items by key, and shows only what changes", () => {
    const disks = {
      flags: { itemKey: (disk) => disk.name },
      fields: { iops: { flags: { ifOmitted: 'keep' } } },
    };
    const observed = {
      disks: [
        { name: 'b', size: 1 },
        { name: 'a', iops: 3000 },
      ],
    };
    const wanted = { disks: [{ name: 'a' }, { name: 'b', size: 2 }] };
    const { differences, current } = compare({ disks }, { observed, wanted });

    expect(current).toEqual({ disks: [{ name: 'a' }, { name: 'b', size: 1 }] });
    expect(withDifferences(observed, differences)).toEqual(wanted);
    expect(asChanges(differences, ['pool']).map(({ path }) => path)).toEqual(['pool.disks']);
    expect(asChanges(differences, [], { byItem: true }).map(({ path }) => path)).toEqual(['disks[1].size']);
  });
});

describe('setting a value at a path', () => {
  it('copies, and makes the missing levels', () => {
    const target = { a: { b: 1 } };
    expect(withValueAt(target, ['a', 'c', 0, '0'], 2)).toEqual({ a: { b: 1, c: [{ 0: 2 }] } });
    expect(target).toEqual({ a: { b: 1 } });
  });

  it('takes any key as data, except __proto__', () => {
    expect(JSON.stringify(withValueAt({}, ['constructor', 'prototype', 'a'], 1))).toBe(
      '{"constructor":{"prototype":{"a":1}}}',
    );
    expect(() => withValueAt({}, ['__proto__', 'a'], 1)).toThrow('__proto__.a cannot be set');
  });
});
