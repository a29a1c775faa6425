import { readdirSync, rmSync } from 'node:fs';
import { expect, it, onTestFinished } from 'vitest';
import * as z from 'zod';
import { durably, Faults, Records, startHttpVendor } from '../../shared/sdk/simulator/index.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

const schema = z.object({ id: z.string(), size: z.number() });

async function vendorIn(folder: string) {
  const records = new Records(schema, folder);
  const vendor = await startHttpVendor({
    faults: new Faults(),
    errorReply: (status, body) => ({ status, body }),
    routes: {
      'PUT /:id': (_request, id) => {
        records.save({ id, size: 1 });
        return { status: 200, body: {} };
      },
    },
  });
  onTestFinished(vendor.close);
  return async (id) => (await fetch(`${vendor.endpoint}/${id}`, { method: 'PUT' })).status;
}

it('responds to each of many requests only when its record is in the folder', async () => {
  const folder = temporaryFolder();
  const put = await vendorIn(folder);
  const isStored = async (id) => (await put(id)) === 200 && readdirSync(folder).includes(`${id}.json`);
  const ids = Array.from({ length: 50 }, (_, index) => `c-${index}`);
  expect(await Promise.all(ids.map(isStored))).toEqual(ids.map(() => true));
});

it('does not acknowledge a record that could not be written', async () => {
  const folder = temporaryFolder();
  const put = await vendorIn(`${folder}/clusters`);
  rmSync(`${folder}/clusters`, { recursive: true });
  expect(await put('c-1')).toBe(500);
});

it('keeps the last of several changes to a record', async () => {
  const folder = temporaryFolder();
  const records = new Records(schema, folder);
  await durably(async () => {
    for (let size = 0; size < 20; size += 1) {
      for (const id of ['kept', 'removed']) records.save({ id, size });
      if (size % 3 === 0) await new Promise(setImmediate);
    }
    records.remove('removed');
  });
  expect(new Records(schema, folder).all()).toEqual([{ id: 'kept', size: 19 }]);
});
