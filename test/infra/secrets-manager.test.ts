import { expect, it } from 'vitest';
import { SecretsManagerStore } from '../../shared/store/secrets.ts';

/** Secrets Manager as its API reference describes it: a deleted secret keeps its name, and refuses all but a restore. */
function fakeClient() {
  const secrets = new Map();
  const refuse = (name) => Promise.reject(Object.assign(new Error(name), { name }));
  return {
    async send({ constructor: { name: command }, input: { Name, SecretId, SecretString } }) {
      if (command === 'CreateSecretCommand') {
        return secrets.has(Name) ? refuse('ResourceExistsException') : secrets.set(Name, { SecretString });
      }
      const secret = secrets.get(SecretId);
      if (!secret) return refuse('ResourceNotFoundException');
      if (command === 'RestoreSecretCommand') secret.isDeleted = false;
      if (secret.isDeleted) return refuse('InvalidRequestException');
      if (command === 'DeleteSecretCommand') secret.isDeleted = true;
      if (command === 'PutSecretValueCommand') secret.SecretString = SecretString;
      return secret;
    },
  };
}

it('creates, rotates and deletes a secret, and reuses its name inside the recovery window', async () => {
  const store = new SecretsManagerStore(fakeClient() as never, 'slipway');
  const seen = [await store.get('a')];
  for (const value of ['first', 'second', undefined, undefined, 'third']) {
    await (value ? store.put('a', value) : store.delete('a'));
    seen.push(await store.get('a'));
  }
  expect(seen).toEqual([undefined, 'first', 'second', undefined, undefined, 'third']);
});

it('reads the version that it wrote, and takes one that has not arrived for an error, not for nothing', async () => {
  const arrived = new Map([['v1', 'old']]);
  const client = {
    async send({ input: { SecretString, VersionId = 'v1' } }) {
      if (SecretString !== undefined) return { VersionId: 'v2' };
      if (arrived.has(VersionId)) return { SecretString: arrived.get(VersionId) };
      throw Object.assign(new Error('No such version.'), { name: 'ResourceNotFoundException' });
    },
  };
  const store = new SecretsManagerStore(client as never, 'slipway');
  const version = await store.put('a', 'new');
  await expect(store.get('a', version)).rejects.toThrow('No such version.');
  arrived.set('v2', 'new');
  expect([await store.get('a'), await store.get('a', version)]).toEqual(['old', 'new']);
});
