/** Specs, outputs, versions and differences. */
import type { VNode } from 'preact';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import type { Drift } from '../../../../shared/model/drift.ts';
import type { Change } from '../../../../shared/model/plan.ts';
import { Breakable } from './layout.tsx';
import type { Tone } from './status.tsx';

const EFFECTS: Record<Change['effect'], readonly [Tone, string] | undefined> = {
  'in-place': undefined,
  restart: ['warn', 'Needs a restart'],
  upgrade: ['busy', 'Upgrade'],
  delete: ['bad', 'Destroys this part'],
  recreate: ['bad', 'Destroys and recreates this part'],
  replace: ['bad', 'Destroys and recreates the cluster'],
};

export function Diff({ changes }: { changes: readonly Change[] }): VNode {
  return (
    <ul class="diff">
      {changes.map(({ path, from, to, effect }) => {
        const [tone, warning] = EFFECTS[effect] ?? [];
        return (
          <li>
            <div class="path">
              <span>
                <Breakable text={path} />
              </span>
              {warning && <span class={`badge ${tone}`}>{warning}</span>}
            </div>
            {from !== undefined && <Side variant="signed bad" name="From" value={from} />}
            {to !== undefined && <Side variant="signed good" name="To" value={to} />}
          </li>
        );
      })}
    </ul>
  );
}

/** Not red and green, which would suggest that the value found is the better one. */
export function DriftFields({ fields }: Pick<Drift, 'fields'>): VNode {
  return (
    <ul class="diff">
      {fields.map(({ path, wanted, found, note }) => (
        <li>
          <div class="path">
            <span>
              <Breakable text={path} />
            </span>
          </div>
          {note === undefined ? (
            <>
              <Side variant="idle" name="Wanted" value={wanted} />
              <Side variant="warn" name="Found" value={found} />
            </>
          ) : (
            <div class="side note warn">{note}</div>
          )}
        </li>
      ))}
    </ul>
  );
}

function Side({ variant, name, value }: { variant: string; name: string; value: unknown }): VNode {
  return (
    <div class={`side ${variant}`}>
      <span class={variant.startsWith('signed') ? 'unseen' : undefined}>{name}</span>
      <span>{value === undefined ? '(not set)' : JSON.stringify(value, undefined, 2)}</span>
    </div>
  );
}

/** A document, laid out as its YAML would be. */
export function Tree({ value }: { value: object }): VNode {
  const isList = Array.isArray(value);
  return (
    <ul class={isList ? 'tree list' : 'tree'}>
      {Object.entries(value).map(([key, item]: [string, unknown]) => (
        <li>
          {!isList && <span class="key">{key}: </span>}
          {hasMembers(item) ? <Tree value={item} /> : <span class={typeof item}>{plain(item)}</span>}
        </li>
      ))}
    </ul>
  );
}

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

export function plain(value: unknown): string {
  return typeof value === 'string' && value !== '' ? value : JSON.stringify(value);
}

export function hasMembers(value: unknown): value is object {
  return typeof value === 'object' && value !== null && Object.keys(value).length > 0;
}
