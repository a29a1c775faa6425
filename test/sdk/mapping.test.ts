import { describe, expect, it } from 'vitest';
import { flagsAt, fromWire, toWire, under, type Mapping } from '../../shared/sdk/mapping.ts';

interface Shop {
  shop_name: string;
  min_staff?: number;
  max_staff?: number;
  motto?: string;
  labels?: Record<string, string>;
  site?: { post_code?: string; floor?: number };
  shelves?: { shelf_id: string; is_cold?: boolean }[];
  note?: string;
}

const SHOP: Mapping<Shop, { fixed: boolean }> = {
  shop_name: { flags: { fixed: true } },
  ...under('config.staff', { min_staff: { wire: 'least' }, max_staff: {} }),
  motto: { codec: { write: (text) => [text], read: (wire) => (wire as string[])[0] } },
  labels: {},
  site: {
    wire: '',
    flags: { fixed: true },
    fields: { post_code: { wire: 'config.zip' }, floor: { flags: { fixed: false } } },
  },
  shelves: { fields: { shelf_id: { wire: 'id', flags: { fixed: true } }, is_cold: {} } },
  note: { wire: false },
};

const shop = {
  shop_name: 'corner',
  min_staff: 0,
  max_staff: 3,
  motto: 'fresh',
  labels: { cost_centre: 'a' },
  site: { post_code: 'N1', floor: 2 },
  shelves: [{ shelf_id: 'a', is_cold: false }],
};
const wire = {
  shopName: 'corner',
  config: { staff: { least: 0, maxStaff: 3 }, zip: 'N1' },
  motto: ['fresh'],
  labels: { cost_centre: 'a' },
  floor: 2,
  shelves: [{ id: 'a', isCold: false }],
};

describe('a mapping', () => {
  it('writes and reads by one declaration, keeping zeros, false and the keys of maps', () => {
    expect(toWire(SHOP, { ...shop, note: 'not sent' })).toStrictEqual(wire);
    expect(fromWire(SHOP, { ...wire, note: 'not read', undeclared: 1 })).toStrictEqual(shop);
  });

  it('writes no level for absent fields', () => {
    expect(toWire(SHOP, { shop_name: 'corner' })).toStrictEqual({ shopName: 'corner' });
  });

  it('reads null, an empty block and what a codec declines as absent', () => {
    const empty = { shopName: 'corner', config: { staff: null, zip: null }, shelves: null, motto: [] };
    expect(fromWire(SHOP, empty)).toStrictEqual({ shop_name: 'corner' });
  });

  it('writes fallbacks for what is omitted, and lets a block say when it is present', () => {
    const site = { fallback: {}, fields: { zip: { fallback: '' }, floor: {} }, isPresent: ({ zip }) => zip };
    expect(toWire({ site }, {})).toStrictEqual({ site: { zip: '' } });
    expect(fromWire({ site }, { site: { zip: '', floor: 1 } })).toStrictEqual({});
  });

  it.each([
    [['shop_name'], true],
    [['site', 'post_code'], true],
    [['site', 'floor'], false],
    [['shelves', 3, 'shelf_id'], true],
    [['labels', 'shop_name'], undefined],
  ])('gives %j its own flags, or else those of its block', (path, fixed) => {
    expect(flagsAt(SHOP, path).fixed).toBe(fixed);
  });
});
