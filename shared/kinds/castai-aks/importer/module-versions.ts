/** A spec has the defaults of the newest module. A call of an older one has to spell out its own. */
import { allowsAtLeast } from '../../../sdk/importer/versions.ts';
import type { Attributes, Findings } from '../../../sdk/importer/contract.ts';

/** The releases that Slipway always installs, by the module version that first did. */
const ADDED_RELEASES = { 'castai-pod-pinner': '3.1.0', 'castai-evictor-ext': '5.0.0' };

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

  const { api_grpc_addr = 'api-grpc.cast.ai:443', ...others } = inputs;
  return {
    ...(isBefore('10.5.0') && { install_live: false }),
    ...(isBefore('8.0.0') ? { kvisor_grpc_addr: api_grpc_addr, ...others } : inputs),
  };
}
