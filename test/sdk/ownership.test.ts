import { describe, expect, it } from 'vitest';
import { NameTakenError, TransientError } from '../../shared/model/errors.ts';
import { Ownership } from '../../shared/sdk/ownership.ts';

const OURS = { id: 'ours', name: 'shop', marker: 'mine' };
const THEIRS = { id: 'theirs', name: 'shop', marker: undefined };

/** An account whose list shows `listed`, and whose reads find `existing`. */
function account(listed, existing = listed, hasUniqueNames = false) {
  return new Ownership<any, any>({
    vendor: 'Acme',
    nameOf: ({ name }) => name,
    read: async (_context, id) => existing.find((cluster) => cluster.id === id),
    list: async () => listed,
    hasUniqueNames,
  });
}

function contextWith(state, goneId?: string): any {
  const saveState = async (update) => void Object.assign(state, update);
  return { name: 'shop', marker: 'mine', state, goneId, saveState, send: (call) => call() };
}

describe('find', () => {
  it('goes by a stored id alone', async () => {
    expect(await account([OURS, THEIRS]).find(contextWith({ id: 'theirs' }))).toBe(THEIRS);
    expect(await account([OURS, THEIRS]).find(contextWith({ id: 'gone' }))).toBeUndefined();
  });

  it("never takes someone else's cluster for its name", async () => {
    await expect(account([THEIRS]).find(contextWith({}))).rejects.toThrow(NameTakenError);
  });

  it.each([OURS, THEIRS])('cannot tell when $id is listed and a read denies it', async (listed) => {
    await expect(account([listed], []).find(contextWith({}))).rejects.toThrow(TransientError);
  });

  it('ignores such a namesake where the vendor would refuse a second', async () => {
    expect(await account([THEIRS], [], true).find(contextWith({}))).toBeUndefined();
  });
});

describe('a create', () => {
  it('whose response is lost is found by its marker', async () => {
    const [ownership, context] = [account([THEIRS, OURS]), contextWith({})];
    await expect(ownership.create(context, () => Promise.reject(new Error('lost')))).rejects.toThrow('lost');
    expect(await ownership.wasCreated(context)).toBe(true);
    expect(context.state).toEqual({ id: 'ours' });
  });

  it('replaces a stored id only once it is confirmed gone, though the list may lag', async () => {
    const ownership = account([OURS], []);
    expect(await ownership.wasCreated(contextWith({ id: 'ours' }))).toBe(true);
    expect(await ownership.wasCreated(contextWith({ id: 'ours' }, 'ours'))).toBe(false);
  });
});
