import type { VNode } from 'preact';
import type { Cluster } from '../../../../shared/model/cluster.ts';

/** Adds a note if the version shown is not both the running one and the stored one. */
export function VersionRemark({
  version,
  runningVersion,
}: Pick<Cluster, 'version' | 'runningVersion'>): VNode | null {
  if (version === undefined || version === runningVersion) return null;
  return (
    <small class="muted">{runningVersion === undefined ? 'in the manifest' : `manifest: ${version}`}</small>
  );
}
