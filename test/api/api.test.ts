import { describe, expect, it } from 'vitest';
import { SlipwayError } from '../../shared/model/errors.ts';
import { problemSchema } from '../../shared/model/routes.ts';
import { startToy, startToyWith, toy } from '../engine/toy.ts';

describe('bad requests', () => {
  const nested = JSON.parse(`${'{"a":'.repeat(40)}1${'}'.repeat(40)}`);

  it.each([
    ['PUT', 'clusters/one', Buffer.from('kind: toy'), 400, 'must be JSON'],
    ['PUT', 'clusters/one', Buffer.from([0x22, 0xff, 0x22]), 400, 'UTF-8'],
    ['PUT', 'clusters/two', toy(), 400, 'must be "two", as in the request\'s path'],
    ['PUT', 'clusters/one?replce=true', toy(), 400, 'did you mean "replace"?'],
    ['PUT', 'clusters/one', toy({}, { kind: 'boat' }), 400, 'kind: must be toy'],
    [
      'PUT',
      'clusters/one',
      toy({ zone: '${secret:NOPE}' }),
      400,
      'spec.zone: ${secret:NOPE} is not among the secrets',
    ],
    ['PUT', 'clusters/one', toy({ zone: '${secret: A}' }), 400, 'spec.zone: has a broken secret reference'],
    ['PUT', 'clusters/one', toy({ zone: 'z'.repeat(210_000) }), 413, 'limit of 200 KB'],
    ['PUT', 'clusters/one', toy(nested), 413, 'limit of 32 levels'],
    [
      'PUT',
      'clusters/one',
      Buffer.from(`${'['.repeat(100_000)}${']'.repeat(100_000)}`),
      413,
      'limit of 32 levels',
    ],
    ['GET', 'clusters/..%2Fother', undefined, 400, 'name: must be 1 to 63'],
    ['GET', 'clusters?limit=0', undefined, 400, 'limit: must be at least 1'],
    ['GET', 'clusters/one', undefined, 404, 'no cluster named "one"'],
    ['DELETE', 'clusters/one', undefined, 404, 'no cluster named "one"'],
    ['GET', 'operations/op-1', undefined, 404, 'no operation'],
    ['GET', 'plans/plan-1', undefined, 404, 'no plan'],
  ])(
    '%s %s (%#) is a problem that names the cause, and stores nothing',
    async (method, path, body, status, detail) => {
      const { slipway } = await startToy();
      const before = await slipway.items();
      const response = await slipway.request(method, `/v1/${path}`, body);
      expect(response.headers['content-type']).toBe('application/problem+json');
      expect(problemSchema.parse(response.body)).toMatchObject({
        status,
        detail: expect.stringContaining(detail),
      });
      expect(await slipway.items()).toEqual(before);
    },
  );

  it('lists all that is wrong with a manifest at once', async () => {
    const { slipway } = await startToy();
    const { body } = await slipway.request(
      'PUT',
      '/v1/clusters/one',
      toy({ nodes: 1.5, zones: 'a' }, { lifecycle: { read_only: 'yes' } }),
    );
    expect(body.violations).toEqual([
      { path: ['spec', 'nodes'], message: 'must be a whole number, not a fraction' },
      { path: ['spec', 'zones'], message: 'unknown key; did you mean "zone"?' },
      { path: ['lifecycle', 'read_only'], message: 'must be true or false, not text' },
    ]);
  });

  it.each([
    ['stop', 'cannot be stopped or started'],
    ['cancel', 'no open operation'],
    ['retry', 'nothing to retry'],
  ])('refuses %s where it makes no sense', async (verb, detail) => {
    const { slipway } = await startToyWith();
    await expect(slipway.run(verb, 'one')).rejects.toThrow(detail);
  });
});

describe('lists', () => {
  async function allPages(slipway, path, query) {
    const pages: any[][] = [];
    for (let cursor; pages.length === 0 || cursor;) {
      const page = await slipway.call('GET', path, undefined, { ...query, ...(cursor && { cursor }) });
      pages.push(page.items);
      cursor = page.next;
    }
    return pages;
  }

  it('page through clusters by name, leaving out the forgotten', async () => {
    const { slipway } = await startToy();
    for (const name of ['d', 'b', 'e', 'a', 'c']) await slipway.apply(toy({}, { name }));
    await slipway.run('forget', 'c');
    const pages = await allPages(slipway, 'clusters', { limit: 2 });
    expect(pages.map((page) => page.map(({ name }) => name))).toEqual([
      ['a', 'b'],
      ['d', 'e'],
    ]);
  });

  it('cut a page of large clusters short of what a Lambda may return', async () => {
    const { slipway } = await startToy();
    for (let index = 0; index < 15; index += 1)
      await slipway.apply(toy({ zone: 'z'.repeat(190_000) }, { name: `c${index}` }));
    expect((await allPages(slipway, 'clusters', {})).map(({ length }) => length)).toEqual([13, 2]);
  });

  it('page through a history, newest first', async () => {
    const { slipway } = await startToy();
    const ids: string[] = [];
    for (const nodes of [1, 2, 3, 4, 5]) ids.unshift((await slipway.apply(toy({ nodes }))).id);
    expect(
      (await allPages(slipway, 'clusters/one/operations', { limit: 2 })).flat().map(({ id }) => id),
    ).toEqual(ids);
  });
});

describe('connections', () => {
  it('are never read back, not even in an error', async () => {
    const { slipway } = await startToy();
    await slipway.setConnection('more', { kind: 'toy', key: 'hush-hush', secrets: { A: 'hush-hush-too' } });
    await slipway.request('PUT', '/v1/connections/bad', { kind: 'toy', key: ['hush-hush'] });
    await slipway.request('PUT', '/v1/connections/bad', Buffer.from('{"key": hush-hush}'));
    expect((await slipway.call('GET', 'connections')).items).toMatchObject([
      { name: 'more', kind: 'toy', secrets: ['A'] },
      { name: 'toys' },
    ]);
    expect(await slipway.everythingVisible()).not.toContain('hush');
  });

  it('reach the next step of a running operation when they are rotated', async () => {
    const { slipway, world, driver } = await startToyWith();
    const keys = new Set();
    const { check } = driver.actions.scale;
    driver.actions.scale.check = (context) => (keys.add(context.connection.key), check(context));
    slipway.once(
      () => world.sent.length > 0,
      () => slipway.setConnection('toys', { kind: 'toy', key: 'rotated' }),
    );
    await slipway.apply(toy({ nodes: 2 }));
    expect([...keys]).toEqual(['the-key-to-the-toy-box', 'rotated']);
  });

  it('take a secret on its own, and keep it when they are set again', async () => {
    const { slipway, world } = await startToy();
    await slipway.call('POST', 'connections/toys/secrets', { name: 'ZONE', value: 'hush-hush' });
    await slipway.setConnection('toys', { kind: 'toy', key: 'rotated' });
    await slipway.apply(toy({ zone: '${secret:ZONE}' }));
    expect(world.cluster.zone).toBe('hush-hush');
    expect(await slipway.everythingVisible()).not.toContain('hush');
    await slipway.run('delete', 'one');
    await slipway.call('DELETE', 'connections/toys');
    expect([...slipway.secrets.keys()]).toEqual([]);
  });

  it('lose none of several secrets that are added at once', async () => {
    const { slipway } = await startToy();
    await Promise.all(
      ['A', 'B', 'C'].map((name) =>
        slipway.call('POST', 'connections/toys/secrets', { name, value: 'hush' }),
      ),
    );
    expect((await slipway.call('GET', 'connections')).items[0].secrets).toEqual(['A', 'B', 'C']);
  });

  it('can be tried, with the credential masked in what goes wrong', async () => {
    const { slipway, driver } = await startToy();
    driver.preflight.connection = ({ connection }) =>
      Promise.reject(new SlipwayError('vendor', `${connection.key} is revoked.`));
    await expect(slipway.call('POST', 'connections/toys/check')).rejects.toThrow('[redacted] is revoked.');
  });

  it('cannot be deleted while a cluster uses them', async () => {
    const { slipway } = await startToyWith();
    await expect(slipway.call('DELETE', 'connections/toys')).rejects.toThrow('while cluster "one" uses it');
    await slipway.run('delete', 'one');
    await slipway.call('DELETE', 'connections/toys');
    expect([...slipway.secrets.keys()]).toEqual([]);
  });
});
