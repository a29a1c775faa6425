/** The k0s ClusterConfig. Slipway reads the few fields that it depends on, and leaves the rest to k0s. */
import { parseAllDocuments, visit } from 'yaml';
import { isRecord, messageOf, valueAt, withFallback } from '../../sdk/core.ts';
import { blockOf, itemsOf, textOf } from '../../sdk/importer/contract.ts';
import { goValueOf } from './go-yaml.ts';

export type Config = Record<string, unknown>;
export type Storage = 'etcd' | 'sqlite' | 'external';

export function documentsOf(source: unknown): unknown[] {
  if (typeof source !== 'string') return [source];
  return parseAllDocuments(source, { merge: true })
    .map((document): unknown => {
      // Only the position: the parser's own message quotes the text, which may hold a secret.
      const [error] = document.errors;
      if (error) throw new Error(`${error.code} at line ${error.linePos?.[0].line}`);
      // To kubectl, a mode such as 0400 is octal. `yes` stays text, which stored manifests may rely on.
      visit(document, {
        Scalar(key, node) {
          if (key !== 'key' && typeof node.value === 'number')
            node.value = goValueOf(node.source ?? '') ?? node.value;
        },
      });
      return document.toJS() as unknown;
    })
    .filter((document) => document !== null);
}

export function documentProblem(source: string | Config, most: number): string | undefined {
  if (typeof source === 'string' && /^\s*\$\{secret:[^}]+\}\s*$/.test(source)) return undefined;
  try {
    const documents = documentsOf(source);
    if (documents.length > most) return 'must be one YAML document';
    return documents.length > 0 && documents.every(isRecord) ? undefined : 'must be a YAML mapping';
  } catch (error) {
    return `must be valid YAML (${messageOf(error)})`;
  }
}

/** Undefined for none, and for a file on a host that cannot be read. */
export function configOf(source: string | Config | undefined): Config | undefined {
  try {
    return source === undefined ? undefined : documentsOf(source).find(isRecord);
  } catch {
    return undefined;
  }
}

export function setting(config: Config | undefined, path: string): unknown {
  return valueAt(config, ['spec', ...path.split('.')]);
}

export function textSetting(config: Config | undefined, path: string): string | undefined {
  return textOf(setting(config, path));
}

export function storageOf(config: Config | undefined, isSingle: boolean): Storage {
  if ((textSetting(config, 'storage.type') ?? (isSingle ? 'kine' : 'etcd')) === 'etcd')
    return isRecord(setting(config, 'storage.etcd.externalCluster')) ? 'external' : 'etcd';
  const source = textSetting(config, 'storage.kine.dataSource') ?? 'sqlite:';
  return source.startsWith('sqlite:') ? 'sqlite' : 'external';
}

/** The SQLite file that a config asks for. k0s's default for it takes no notice of `--data-dir`. */
export function databaseOf(config: Config | undefined): string | undefined {
  if (storageOf(config, false) !== 'sqlite') return undefined;
  const source = textSetting(config, 'storage.kine.dataSource');
  if (source === undefined) return '/var/lib/k0s/db/state.db';
  return /^sqlite:\/\/(?:file:)?(\/[^?]+)/.exec(source)?.[1];
}

/** `k0s restore` does not know that a host is single, and would look for a snapshot of etcd. */
export function configForRestore(config: Config, isSingle: boolean, dataDir: string): Config {
  if (!isSingle || setting(config, 'storage.type') !== undefined) return config;
  const kine = { dataSource: `sqlite://file:${encodeURI(dataDir)}/db/state.db` };
  return withFallback(config, { spec: { storage: { type: 'kine', kine } } });
}

/** Addresses that move between controllers, and so are never a host's own. */
export function virtualAddresses(config: Config | undefined): string[] {
  const keepalived = (list: string): unknown[] =>
    itemsOf(setting(config, `network.controlPlaneLoadBalancing.keepalived.${list}`));
  return [
    ...keepalived('virtualServers').map((server) => valueAt(server, ['ipAddress'])),
    ...keepalived('vrrpInstances').flatMap((instance) => itemsOf(valueAt(instance, ['virtualIPs']))),
  ].flatMap((address) => (typeof address === 'string' ? address.split('/', 1) : []));
}

/** What makes a config one controller's. */
export interface Addressing {
  readonly address: string;
  /** Every controller's addresses. */
  readonly sans: readonly string[];
  /** k0s would not choose `address` by itself. */
  readonly namesAddress: boolean;
}

/** `base` for one controller, in the form that k0sctl gives it, so that k0sctl can take over without a restart. */
export function controllerConfig(base: Config, isSingle: boolean, own: Addressing): Config {
  const sans = [...new Set([...itemsOf(setting(base, 'api.sans')), ...own.sans])];
  const etcd =
    storageOf(base, isSingle) === 'etcd' ? { storage: { etcd: { peerAddress: own.address } } } : {};
  return withFallback(withFallback<Config>({ spec: { api: { sans }, ...etcd } }, base), {
    apiVersion: 'k0s.k0sproject.io/v1beta1',
    kind: 'ClusterConfig',
    metadata: { name: 'k0s' },
    spec: { api: own.namesAddress ? { address: own.address } : {} },
  });
}

const DEFAULT_USERS: Record<string, string> = {
  etcdUser: 'etcd',
  kineUser: 'kube-apiserver',
  konnectivityUser: 'konnectivity-server',
  kubeAPIserverUser: 'kube-apiserver',
  kubeSchedulerUser: 'kube-scheduler',
};

/** With dynamic configuration, what a controller's file still needs once the cluster has been seeded. */
export function nodeConfig(config: Config): Config {
  const users = Object.entries(blockOf(setting(config, 'installConfig.users'))).filter(
    ([name, user]) => DEFAULT_USERS[name] !== user,
  );
  const parts = ['api', 'network', 'storage'].map((name) => [name, setting(config, name) ?? {}]);
  const installConfig = users.length > 0 && { installConfig: { users: Object.fromEntries(users) } };
  return { ...config, spec: { ...Object.fromEntries(parts), ...installConfig } };
}

/** What all controllers have in common: a config less whatever names one of these addresses as its own. */
export function sharedPart(config: Config, addresses: readonly string[]): Config {
  const isOwn = (value: unknown): boolean => addresses.some((address) => address === value);
  const sans = itemsOf(setting(config, 'api.sans')).filter((name) => !isOwn(name));
  const api = { sans, ...(isOwn(setting(config, 'api.address')) ? { address: null } : {}) };
  const spec = withFallback({ api, storage: { etcd: { peerAddress: null } } }, config.spec);
  return { spec: withoutBlanks(spec) ?? {} };
}

function withoutBlanks(value: unknown): unknown {
  if (value === null || (Array.isArray(value) && value.length === 0)) return undefined;
  if (!isRecord(value)) return value;
  const entries = Object.entries(value)
    .map(([key, item]) => [key, withoutBlanks(item)])
    .filter(([, item]) => item !== undefined);
  return entries.length === 0 ? undefined : Object.fromEntries(entries);
}
