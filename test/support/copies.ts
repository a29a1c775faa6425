import pLimit from 'p-limit';
import type { Database } from '../../infra/local/database.ts';

/** Copies a cluster as the engine stored it, under other names. Making each by an operation would take minutes. */
export async function copyCluster(
  database: Database,
  original: string,
  names: string[],
  edit = (_item): unknown => undefined,
) {
  const items: any[] = [];
  for await (const item of database.items()) {
    if (item.pk!.S === `cluster#${original}` && !item.sk!.S!.startsWith('outcome')) items.push(item);
  }
  await pLimit(50).map(names, async (name) => {
    for (const item of items) {
      const Item = JSON.parse(
        JSON.stringify(item).replaceAll(new RegExp(`(["#])${original}(\\\\?")`, 'g'), `$1${name}$2`),
      );
      // A document is cached by its hash, and each copy's is another document.
      if (Item.manifest && !Item.manifest.S.startsWith('{')) Item.manifest.S += name;
      if (Item.sk.S === `document#${items.find(({ manifest }) => manifest).manifest.S}`) Item.sk.S += name;
      edit(Item);
      await database.call('PutItem', { TableName: 'slipway', Item });
    }
  });
}

export const named = (prefix, count) => Array.from({ length: count }, (_, index) => `${prefix}${index}`);
