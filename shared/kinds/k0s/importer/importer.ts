import { parseDocument } from 'yaml';
import { isRecord, valueAt, type Path } from '../../../sdk/core.ts';
import {
  blockOf,
  isMapping,
  itemsOf,
  mapBlocks,
  textOf,
  type Attributes,
  type Findings,
  type Importer,
} from '../../../sdk/importer/contract.ts';
import { K0SCTL } from './k0sctl/read.ts';
import { specOfK0sctl } from './k0sctl/spec.ts';
import { writeK0sctl } from './k0sctl/write.ts';
import { withFlagsLifted } from './lifted-flags.ts';
import { SshResolver } from './ssh-config.ts';

/** Any version serves to find a cluster on its hosts. */
const ANY_VERSION = 'v1.34.1+k0s.0';

export const importer: Importer = {
  resourceTypes: ['k0s_cluster'],
  fileFormats: [K0SCTL],
  // The provider's id is only the name. A cluster's own id is read from its hosts.
  computed: ['.id', '.kubeconfig'],
  idOutput: 'id',
  export: writeK0sctl,

  draft(attributes, { resource, findings, environment = {} }) {
    const spec = withFlagsLifted(
      resource.type === K0SCTL.type ? specOfK0sctl(attributes, findings) : attributes,
    );
    const isConfigSensitive = resource.sensitive?.some(({ text }) => text === spec.config);
    const resolver = new SshResolver(environment.HOME ?? environment.USERPROFILE, findings);
    const complete = (host: unknown, index: number): unknown =>
      isMapping(host) ? completed(host, ['hosts', index], resolver, findings) : host;
    const hosts = Array.isArray(spec.hosts) ? spec.hosts.map(complete) : spec.hosts;
    const lacksVersion = resource.type === K0SCTL.type && spec.version === undefined;
    return {
      name: spec.name,
      spec: { ...spec, hosts, config: isConfigSensitive ? spec.config : readable(spec.config) },
      connection: keysFor(itemsOf(hosts)),
      versionToFindBy: lacksVersion ? ANY_VERSION : undefined,
    };
  },
};

/** The Terraform provider runs k0sctl's code, so this holds for both. */
function completed(host: Attributes, path: Path, resolver: SshResolver, findings: Findings): Attributes {
  const isIgnored = host.role === 'single' && textOf(host.hostname) !== undefined;
  if (isIgnored)
    findings.warn(
      [...path, 'hostname'],
      "is left out: k0sctl ignores it on the role single, so the node has the host's own name",
    );
  const ssh = mapBlocks(host.ssh, (hop) => resolver.resolve(hop, [...path, 'ssh']));
  return { ...host, ssh, hostname: isIgnored ? undefined : host.hostname };
}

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
