import { AwsError } from '../../../infra/local/clients.ts';
import type { SecretStore } from '../../../shared/store/secrets.ts';
import type { Aws } from './aws.ts';
import type { Scheduler } from './scheduler.ts';

const PROPAGATION_MS = 20_000;

/** Secrets Manager. While it is stale, most reads miss a version that was written a moment ago. */
export function secretStore(aws: Aws, scheduler: Scheduler): SecretStore {
  const secrets = new Map<string, { id: string; value: string; writtenAt: number }[]>();
  let writes = 0;

  function visibleVersions(name: string) {
    const all = secrets.get(name) ?? [];
    const propagated = all.filter(({ writtenAt }) => writtenAt + PROPAGATION_MS <= scheduler.now);
    return propagated.length < all.length && aws.strikes('stale-secrets', 0.7) ? propagated : all;
  }

  return {
    get: (name, version?: string) =>
      aws.call(`secrets get ${name}`, async () => {
        const versions = visibleVersions(name);
        if (version === undefined) return versions.at(-1)?.value;
        const found = versions.find(({ id }) => id === version);
        if (!found) throw new AwsError('ResourceNotFoundException', `${name} has no version ${version} yet.`);
        return found.value;
      }),
    put: (name, value) =>
      aws.call(`secrets put ${name}`, async () => {
        const id = `version-${(writes += 1)}`;
        secrets.set(name, [...(secrets.get(name) ?? []), { id, value, writtenAt: scheduler.now }]);
        return id;
      }),
    delete: (name) => aws.call(`secrets delete ${name}`, async () => void secrets.delete(name)),
  };
}
