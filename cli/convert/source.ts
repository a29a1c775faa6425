import type { Source } from '../../shared/model/source.ts';

/** A source, with what its reader knows besides the resources. */
export interface ReadSource extends Source {
  /** Of .tf files: the folder to run Terraform in. */
  readonly folder?: string;
  /** By the address of each module call that is pinned. */
  readonly moduleVersions?: ReadonlyMap<string, string>;
  /** The addresses of the resources and module calls that depend on the cluster at `address`. */
  dependentsOf?(address: string): readonly string[];
}
