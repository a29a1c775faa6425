import type { VNode } from 'preact';
import type { Cluster } from '../../../../shared/model/cluster.ts';

/** Where the version on show is not both the one that runs and the stored one, says so. */
export function VersionRemark({
  version,
  runningVersion,
}: Pick<Cluster, 'version' | 'runningVersion'>): VNode | null {
  if (version === undefined || version === runningVersion) return null;
  return (
    <small class="muted">{runningVersion === undefined ? 'in the manifest' : `manifest: ${version}`}</small>
  );
}
