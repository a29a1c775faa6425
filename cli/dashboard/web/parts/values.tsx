/** Specs, outputs and differences. */
import type { VNode } from 'preact';
import type { Change } from '../../../../shared/model/plan.ts';
import type { Tone } from './status.tsx';

const EFFECTS: Record<Change['effect'], readonly [Tone, string] | undefined> = {
  'in-place': undefined,
  restart: ['warn', 'Needs a restart'],
  upgrade: ['busy', 'Upgrade'],
  recreate: ['bad', 'Destroys and recreates this part'],
  replace: ['bad', 'Destroys and recreates the cluster'],
};

interface DiffProps {
  readonly changes: readonly (Omit<Change, 'effect'> & Partial<Change>)[];
  /** What the two sides are, for those who cannot see the signs. */
  readonly sides?: readonly [string, string];
}

export function Diff({ changes, sides = ['From', 'To'] }: DiffProps): VNode {
  return (
    <ul class="diff">
      {changes.map(({ path, from, to, effect = 'in-place' }) => {
        const [tone, warning] = EFFECTS[effect] ?? [];
        return (
          <li>
            <div class="path">
              <span>{path}</span>
              {warning && <span class={`badge ${tone}`}>{warning}</span>}
            </div>
            {from !== undefined && <Side tone="bad" name={sides[0]} value={from} />}
            {to !== undefined && <Side tone="good" name={sides[1]} value={to} />}
          </li>
        );
      })}
    </ul>
  );
}

function Side({ tone, name, value }: { tone: Tone; name: string; value: unknown }): VNode {
  return (
    <div class={`side ${tone}`}>
      <span class="unseen">{name} </span>
      {JSON.stringify(value, undefined, 2)}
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

export function plain(value: unknown): string {
  return typeof value === 'string' && value !== '' ? value : JSON.stringify(value);
}

export function hasMembers(value: unknown): value is object {
  return typeof value === 'object' && value !== null && Object.keys(value).length > 0;
}
