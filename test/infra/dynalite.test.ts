import { expect, it, onTestFinished, vi } from 'vitest';
import { call, createStore } from '../../infra/local/dynalite.ts';
import { readTemplate } from '../../infra/local/template.ts';
import { INDEXES } from '../../shared/store/layout.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

it.for([
  { range: 'a partition', key: 'pk' },
  { range: 'the start of a partition', key: 'pk', Limit: 2 },
  { range: 'an index', key: INDEXES.fleet.partition, IndexName: INDEXES.fleet.name },
  { range: 'the start of an index', key: INDEXES.fleet.partition, IndexName: INDEXES.fleet.name, Limit: 2 },
])('closes the iterator of a query for $range', async ({ key, IndexName, Limit }) => {
  const store = createStore(temporaryFolder());
  await store.db.open();
  onTestFinished(() => store.db.close());
  const { table } = readTemplate();
  const { TableName } = table;
  await call(store, 'CreateTable', structuredClone(table));
  await expect
    .poll(() => call(store, 'DescribeTable', { TableName }))
    .toMatchObject({ Table: { TableStatus: 'ACTIVE' } });
  for (let index = 0; index < 50; index += 1) {
    const [all, own] = [{ S: 'all' }, { S: `c-${index}` }];
    await call(store, 'PutItem', { TableName, Item: { pk: all, sk: own, fleet: all, name: own } });
  }

  const values = vi.spyOn(store.db, 'values');
  const { Count }: any = await call(store, 'Query', {
    TableName,
    IndexName,
    Limit,
    KeyConditionExpression: '#key = :all',
    ExpressionAttributeNames: { '#key': key },
    ExpressionAttributeValues: { ':all': { S: 'all' } },
  });
  expect(Count).toBe(Limit ?? 50);
  const [{ value: iterator }] = values.mock.results;
  await expect.poll(() => iterator.next().catch(({ code }) => code)).toBe('LEVEL_ITERATOR_NOT_OPEN');
});
