import { existsSync, readFileSync } from 'node:fs';
import { networkInterfaces } from 'node:os';
import { parse } from 'yaml';
import { dataPath, flag, isOn } from './invocation.ts';

export const CONFIG_PATH = '/etc/k0s/k0s.yaml';
/** While a controller runs, every command reads this copy of the configuration that it started with. */
export const RUNNING_CONFIG_PATH = '/run/k0s/k0s.yaml';

export const OWN_ADDRESS = networkInterfaces().eth0?.find(({ family }) => family === 'IPv4')?.address;
const SECTIONS = [
  'api',
  'controllerManager',
  'extensions',
  'featureGates',
  'images',
  'installConfig',
  'konnectivity',
  'network',
  'scheduler',
  'storage',
  'telemetry',
  'workerProfiles',
];

export const DEFAULT_CONFIG = {
  apiVersion: 'k0s.k0sproject.io/v1beta1',
  kind: 'ClusterConfig',
  metadata: { name: 'k0s' },
  spec: {
    api: { address: OWN_ADDRESS, k0sApiPort: 9443, port: 6443, sans: [OWN_ADDRESS] },
    storage: { type: 'etcd', etcd: { peerAddress: OWN_ADDRESS } },
  },
};

export type Config = ReturnType<typeof configFrom>;

export function configFrom(path: string | undefined) {
  const spec = (path === undefined ? {} : parse(readFileSync(path === '-' ? 0 : path, 'utf8')).spec) ?? {};
  const unknown = Object.keys(spec).find((section) => !SECTIONS.includes(section));
  if (unknown) throw new Error(`failed to parse configuration: unknown field "${unknown}"`);
  if (typeof (spec.api?.port ?? 6443) !== 'number')
    throw new Error('failed to parse configuration: spec.api.port must be of type int');
  const storage: string = spec.storage?.type ?? (isOn('single') ? 'kine' : 'etcd');
  if (storage !== 'etcd' && storage !== 'kine')
    throw new Error(`spec: storage: type: Unsupported value: "${storage}": supported values: "etcd", "kine"`);
  const address: string = spec.api?.address ?? OWN_ADDRESS;
  return {
    spec,
    storage,
    dataFolder: dataPath(storage === 'etcd' ? 'etcd' : 'db'),
    address,
    publicAddress: (spec.api?.externalAddress ?? address) as string,
    peerAddress: (spec.storage?.etcd?.peerAddress ?? address) as string,
  };
}

export function validate({ spec }: Config) {
  if (spec.network?.podCIDR?.includes(':') && !flag('feature-gates')?.includes('IPv6SingleStack=true'))
    throw new Error('feature gate IPv6SingleStack must be explicitly enabled to use IPv6 single stack');
}

export function nodeConfig() {
  return configFrom(flag('config') ?? [RUNNING_CONFIG_PATH, CONFIG_PATH].find((path) => existsSync(path)));
}
