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
