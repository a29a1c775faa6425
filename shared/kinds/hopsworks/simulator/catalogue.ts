/** What the simulated service offers. The lists are made up, in the real ones' form. */
import { ensure } from './envelope.ts';
import type { Cloud } from './shapes.ts';

/** Each can be upgraded to the next, and to no other. */
const RELEASES = ['3.0.0', '3.1.0', '3.2.0', '3.4.3', '3.7.0', '3.8.0', '3.9.0', '3.9.1', '3.10.0'];

export const VERSIONS = RELEASES.map((version, index) => ({
  version,
  upgradableFromVersion: RELEASES[index - 1] ?? 'N/A',
  default: version === '3.9.0',
  experimental: version === RELEASES.at(-1),
  regions: { ubuntu: ['ALL'], centos: ['ALL'] },
  releaseNotesUrl: `https://releases.hopsworks.example/${version}`,
}));

const AWS_SIZES = { medium: 1, large: 2, xlarge: 4, '2xlarge': 8, '4xlarge': 16, '8xlarge': 32 };
const CPU_COUNTS = [2, 4, 8, 16, 32];

const CPUS_OF_TYPE: Record<Cloud, [id: string, cpus: number][]> = {
  AWS: ['t3', 't3a', 'm5', 'm5d', 'm6i', 'c5', 'r5'].flatMap((family) =>
    Object.entries(AWS_SIZES).map(([size, cpus]): [string, number] => [`${family}.${size}`, cpus]),
  ),
  AZURE: ['D#_v3', 'D#s_v3', 'D#s_v4', 'E#s_v3', 'E#s_v4'].flatMap((family) =>
    CPU_COUNTS.map((cpus): [string, number] => [`Standard_${family.replace('#', String(cpus))}`, cpus]),
  ),
  GCP: ['e2-standard', 'e2-highmem', 'n2-standard', 'n2-highmem'].flatMap((family) =>
    CPU_COUNTS.map((cpus): [string, number] => [`${family}-${cpus}`, cpus]),
  ),
};

export function supportedTypes(cloud: Cloud): object {
  const types = CPUS_OF_TYPE[cloud].map(([id, cpus]) => ({
    id,
    cpus,
    memory: cpus * 4,
    withNVMe: id.startsWith('m5d.'),
  }));
  return { head: types, worker: types, ronDB: { mgmd: types, ndbd: types, mysqld: types, api: types } };
}

export function ensureSupported(cloud: Cloud, nodes: readonly { instanceType: string }[]): void {
  for (const { instanceType } of nodes) {
    ensure(
      CPUS_OF_TYPE[cloud].some(([id]) => id === instanceType),
      `Instance type "${instanceType}" is not supported on ${cloud}.`,
    );
  }
}

/** A version's place in the line of releases. A `_suffix` names a build of the same release. */
export function rankOf(version: string): number {
  const rank = RELEASES.indexOf(version.replace(/_.*/, ''));
  ensure(rank >= 0, `Version ${version} is not supported.`);
  return rank;
}

export function isAfter300(version: string): boolean {
  return rankOf(version) > rankOf('3.0.0');
}
