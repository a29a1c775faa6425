import { parseDocument } from 'yaml';
import { isRecord, valueAt } from '../../../sdk/core.ts';
import { K0SCTL } from './k0sctl/read.ts';
import { specOfK0sctl } from './k0sctl/spec.ts';
import { writeK0sctl } from './k0sctl/write.ts';
import { blockOf, itemsOf, textOf, type Attributes, type Importer } from '../../../sdk/importer/contract.ts';

export const importer: Importer = {
  resourceTypes: ['k0s_cluster'],
  fileFormats: [K0SCTL],
  // The provider's id is only the name. A cluster's own id is read from its hosts.
  computed: ['.id', '.kubeconfig'],
  idOutput: 'id',
  export: writeK0sctl,

  draft(attributes, { resource, findings }) {
    const spec = resource.type === K0SCTL.type ? specOfK0sctl(attributes, findings) : attributes;
    const isConfigSensitive = resource.sensitive?.some(({ text }) => text === spec.config);
    return {
      name: spec.name,
      spec: { ...spec, config: isConfigSensitive ? spec.config : readable(spec.config) },
      connection: keysFor(itemsOf(spec.hosts)),
    };
  },
};

/** `yamlencode` quotes every key, so the text that it makes is hard to edit. */
function readable(config: unknown): unknown {
  if (typeof config !== 'string' || !config.startsWith('"')) return config;
  const document = parseDocument(config);
  const value: unknown = document.errors.length === 0 && !config.includes('*') ? document.toJS() : undefined;
  return isRecord(value) ? value : config;
}

/** Slipway never reads a key from a path: the path becomes the name of a key in the connection. */
function keysFor(hosts: readonly unknown[]): Attributes {
  const hops = hosts
    .map((host) => blockOf(valueAt(host, ['ssh'])))
    .flatMap((ssh) => [ssh, ssh.bastion ?? []].flat());
  const paths = hops.map((hop) => textOf(valueAt(hop, ['key_path'])));
  const named = paths.filter((path) => path !== undefined);
  return {
    private_key: paths.includes(undefined) ? '' : undefined,
    keys: named.length === 0 ? undefined : Object.fromEntries(named.map((path) => [path, ''])),
  };
}
