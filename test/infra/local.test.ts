import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createClients } from '../../infra/local/clients.ts';
import { Database } from '../../infra/local/database.ts';
import { createStore, keysUnder } from '../../infra/local/dynalite.ts';
import { findService, homeAt } from '../../infra/local/home.ts';
import { startService } from '../../infra/local/service.ts';
import { readTemplate } from '../../infra/local/template.ts';
import { Table } from '../../shared/store/table.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

async function serve(home, port = 0) {
  const service = await startService({ home, port, sandbox: true, timeScale: 1, log: () => undefined });
  onTestFinished(() => service.close());
  return service;
}

describe('the local service', () => {
  it('serves nothing but /healthz without its token', async () => {
    const { url, token } = await serve(homeAt(temporaryFolder()));
    const statusOf = async (path, authorization = '') =>
      (await fetch(url + path, { headers: { authorization } })).status;
    expect(url).toMatch(/^http:\/\/127\.0\.0\.1:/);
    expect(await statusOf('/healthz')).toBe(200);
    expect(await statusOf('/v1/clusters')).toBe(401);
    expect(await statusOf('/sandbox/hopsworks', 'Bearer wrong')).toBe(401);
    expect(await statusOf('/v1/clusters', `Bearer ${token}`)).toBe(200);
    expect(await statusOf('/v1/nothing', `Bearer ${token}`)).toBe(404);
  });

  it.skipIf(process.platform === 'win32')('keeps its token and its secrets private', async () => {
    const home = homeAt(temporaryFolder());
    await serve(home);
    const paths = [home.tokenFile, home.secrets, join(home.secrets, readdirSync(home.secrets)[0])];
    expect(paths.map((path) => (statSync(path).mode & 0o777).toString(8))).toEqual(['600', '700', '600']);
  });

  it('refuses an oversized body by name', async () => {
    const { url, token } = await serve(homeAt(temporaryFolder()));
    const headers = { authorization: `Bearer ${token}` };
    const response = await fetch(`${url}/v1/clusters/a`, {
      method: 'PUT',
      headers,
      body: Buffer.alloc(5_000_000),
    });
    expect(await response.json()).toMatchObject({ status: 413, detail: expect.stringContaining('200 KB') });
  });

  it('refuses a folder or a port that is in use, and leaves the first service alone', async () => {
    const home = homeAt(temporaryFolder());
    const { url, token } = await serve(home);
    await expect(serve(home)).rejects.toThrow('Another Slipway service is using');
    await expect(serve(homeAt(temporaryFolder()), Number(new URL(url).port))).rejects.toThrow('is in use');
    expect(findService(home)).toEqual({ url, token });
  });
});

describe('the local table', () => {
  const { table } = readTemplate();
  const { TableName } = table;
  const put = (database, name, more = {}) =>
    database.call('PutItem', {
      TableName,
      Item: { pk: { S: name }, sk: { S: '-' }, fleet: { S: 'all' }, name: { S: name }, ...more },
    });
  const indexed = async (database) => {
    const query = {
      KeyConditionExpression: 'fleet = :all',
      ExpressionAttributeValues: { ':all': { S: 'all' } },
    };
    return (await database.call('Query', { TableName, IndexName: 'fleet', ...query })).Items.map(
      ({ name }) => name.S,
    );
  };

  it('repairs its indexes after an unclean stop', async () => {
    const folder = temporaryFolder();
    const first = await Database.open(table, folder);
    await put(first, 'kept');
    await first.close({ isClean: false });
    const damaged = createStore(folder);
    await damaged.db.clear(keysUnder('index-'));
    await damaged.db.close();

    const second = await Database.open(table, folder);
    expect(await indexed(second)).toEqual(['kept']);
    await second.close({ isClean: true });
  });

  it('holds and returns the same whether or not the SDK serializes the calls', async () => {
    const database = await Database.open(table);
    const [direct, serialized] = [true, false].map((isDirect) => {
      const services: any = { dynamodb: (action, input) => database.call(action, input) };
      return new Table(createClients(services, { isDirect }).dynamodb, TableName);
    });
    for (const [pk, writer, reader] of [
      ['direct', direct, serialized],
      ['serialized', serialized, direct],
    ] as const) {
      const key = { pk, sk: '-' };
      const item = () => ({
        ...key,
        revision: 1,
        B: 'text',
        list: [{ body: Uint8Array.of(0, 255) }, null, 1.5],
      });
      expect(await writer.putIfAt(undefined, item())).toBe(true);
      expect(await writer.putIfAt(undefined, item())).toBe(false);
      expect(await writer.putIfAt(2, item())).toBe(false);
      expect(await writer.putIfAt(1, item())).toBe(true);
      for (const read of [await reader.get(key), ...(await reader.query({ partition: pk }))])
        expect(read).toEqual({ ...item(), format: 1 });
      await expect(writer.put({ ...key, body: 'x'.repeat(410_000) })).rejects.toMatchObject({
        name: 'ValidationException',
      });
    }
  });

  it('deletes what has expired', async () => {
    const database = await Database.open(table);
    await put(database, 'old', { expiresAt: { N: '100' } });
    await put(database, 'young', { expiresAt: { N: '300' } });
    await put(database, 'lasting');
    await database.deleteExpired(200_000);
    expect(await indexed(database)).toEqual(['lasting', 'young']);
  });
});
