/** A spec has the defaults of the newest module. A call of an older one has to spell out its own. */
import { allowsAtLeast, spans } from '../../../sdk/importer/versions.ts';
import type { Attributes, Findings } from '../../../sdk/importer/contract.ts';

/** The releases that Slipway always installs, by the module version that first did. */
const ADDED_RELEASES = { 'castai-pod-pinner': '3.1.0', 'castai-evictor-ext': '5.0.0' };

/** What came with each version. A call that sets `input` does not depend on it. */
const CHANGES: readonly { since: string; before: string; input?: string }[] = [
  { since: '1.5.1', before: 'disk_cpu_ratio was 5 or 25 by default, and not 0' },
  ...Object.entries(ADDED_RELEASES).map(([name, since]) => ({ since, before: `there was no ${name}` })),
  {
    since: '8.0.0',
    before: 'kvisor_grpc_addr was api_grpc_addr, with another default',
    input: 'kvisor_grpc_addr',
  },
  { since: '10.5.0', before: 'there was no castai-live, as with install_live: false', input: 'install_live' },
];

export function asOfVersion(inputs: Attributes, version: string | undefined, findings: Findings): Attributes {
  if (version === undefined) return inputs;
  const isBefore = (first: string): boolean => allowsAtLeast(version, first) === false;
  if (allowsAtLeast(version, '0.0.0') === undefined && inputs.install_live === undefined)
    findings.warn(
      ['install_live'],
      'is on, as in the newest module, since the version of this one is not known; before 10.5.0 it had no castai-live',
    );
  const gained = Object.entries(ADDED_RELEASES).flatMap(([name, first]) => (isBefore(first) ? [name] : []));
  if (gained.length > 0)
    findings.warn([], `is a version without ${gained.join(' and ')}, which the next apply installs`);
  if (isBefore('1.5.1'))
    findings.warn(
      ['node_configurations'],
      'get a disk_cpu_ratio of 0 by default, and modules before 1.5.1 gave them 5 or 25; write it out',
    );
  // Terraform keeps the version that it once installed, which need not be the newest in the range.
  for (const { since, before, input } of CHANGES) {
    if (spans(version, since) && (input === undefined || inputs[input] === undefined))
      findings.warn(
        [],
        `is converted as the newest version that "${version}" allows, but before ${since} ${before}; set version to the one in .terraform/modules/modules.json and convert again`,
      );
  }

  const { api_grpc_addr = 'api-grpc.cast.ai:443', ...others } = inputs;
  return {
    ...(isBefore('10.5.0') && { install_live: false }),
    ...(isBefore('8.0.0') ? { kvisor_grpc_addr: api_grpc_addr, ...others } : inputs),
  };
}
