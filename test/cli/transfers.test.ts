import { readdirSync, readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { once } from 'node:events';
import { expect, onTestFinished, test, vi } from 'vitest';
import { Api } from '../../cli/api/client.ts';
import { localEndpoint } from '../../cli/api/endpoint.ts';
import { download } from '../../cli/api/transfers.ts';
import { uploadIfMissing } from '../../cli/flows/uploading.ts';
import { savePrivately } from '../../cli/private-file.ts';
import { scratchFolder } from './files.ts';
import { mockApi } from './fixtures.ts';

vi.mock('../../cli/terminal.ts');

const folder = scratchFolder();
const file = { path: folder.write('binary', 'content'), sha256: 'a'.repeat(64), bytes: 7 };

async function apiLinkingTo(link: string) {
  const transfer = { url: link, headers: { 'x-amz-checksum-sha256': 'sum' } };
  const { url } = await mockApi(() => ({ body: { transfer } }));
  return new Api(async () => localEndpoint({ url, token: 'dummy' }));
}

test('a presigned link gets the whole file at each attempt, and no credential', async () => {
  const store = await mockApi((_, index) => ({ status: index === 0 ? 503 : 200, body: {} }));
  await uploadIfMissing(await apiLinkingTo(`${store.url}/key?X-Amz-Signature=a%2Fb`), file);
  const sent = { method: 'PUT', url: '/key?X-Amz-Signature=a%2Fb', body: 'content' };
  expect(store.requests).toMatchObject([sent, sent]);
  const { host: _host, connection: _connection, ...headers } = store.requests[1].headers;
  expect(headers).toEqual({ 'content-length': '7', 'x-amz-checksum-sha256': 'sum' });
});

test('a refusal names the file, and not the signature', async () => {
  const store = await mockApi(() => ({ status: 403, body: {} }));
  const error = await uploadIfMissing(await apiLinkingTo(`${store.url}/key?X-Amz-Signature=a`), file).catch(
    String,
  );
  expect(error).toMatch(/binary could not be uploaded.*HTTP 403/);
  expect(error).not.toContain('Signature');
});

test('a link that is not HTTPS is not followed', async () => {
  const store = await mockApi(() => ({ body: {} }));
  const api = await apiLinkingTo(store.url.replace('http:', 'ftp:'));
  await expect(uploadIfMissing(api, file)).rejects.toThrow('not HTTPS');
  expect(store.requests).toEqual([]);
});

test.each([3, 30])(
  'a file that no longer has the %i bytes that were hashed is not uploaded',
  async (bytes) => {
    const store = await mockApi(() => ({ body: {} }));
    await expect(uploadIfMissing(await apiLinkingTo(store.url), { ...file, bytes })).rejects.toThrow(
      'has changed',
    );
    expect(store.requests).toEqual([]);
  },
);

test('a download that is cut short leaves what was there', async () => {
  let cut = () => {};
  const server = createServer((_, response) => {
    response.write('half');
    cut = () => void response.destroy();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const out = folder.write('out/backup', 'earlier');
  const saving = savePrivately(out, await download(await apiLinkingTo(url), { url, headers: {} }));
  cut();
  await expect(saving).rejects.toThrow('was not written');
  expect([readdirSync(folder.path('out')), readFileSync(out, 'utf8')]).toEqual([['backup'], 'earlier']);
});
