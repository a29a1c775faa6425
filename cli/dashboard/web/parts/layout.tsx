import type { ComponentChildren, VNode } from 'preact';
import { useContext } from 'preact/hooks';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import { labelTerms } from '../../../summaries.ts';
import { AboutContext } from '../api.ts';
import { pathTo } from '../router.ts';

interface HeadingProps {
  readonly trail?: readonly (readonly [text: string, href: string])[];
  readonly title: string;
  readonly status?: ComponentChildren;
  /** The page's actions. */
  readonly children?: ComponentChildren;
}

export function Heading({ trail, title, status, children }: HeadingProps): VNode {
  return (
    <div class="heading">
      {trail && (
        <nav aria-label="Breadcrumb">
          {trail.map(([text, href]) => (
            <a href={href}>{text}</a>
          ))}
        </nav>
      )}
      <h1>
        <Breakable text={title} />
      </h1>
      <span class="row" role="status">
        {status}
      </span>
      <div class="row actions">{children}</div>
    </div>
  );
}

/** Lets `spec.node_pools[0].size=large` wrap between its parts, and not in the middle of one. */
export function Breakable({ text }: { text: string }): VNode {
  const parts = text.split(/(?<=[=,_/])(?=\S)|(?<=\.)(?=[A-Za-z])/);
  return <>{parts.map((part, index) => [index > 0 && <wbr />, part])}</>;
}

export function Card({
  title,
  aside,
  children,
}: {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}): VNode {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div class="row muted">{aside}</div>
      </header>
      {children}
    </section>
  );
}

interface FactsProps {
  readonly of: readonly (readonly [string, ComponentChildren])[];
  readonly variant: 'strip' | 'list';
  readonly whenEmpty?: string;
}

/** Names and values. One without a value is left out. */
export function Facts({ of, variant, whenEmpty }: FactsProps): VNode {
  if (of.length === 0) return <p class="muted">{whenEmpty}</p>;
  return (
    <dl class={`facts-${variant}`}>
      {of
        .filter(([, value]) => value !== undefined && value !== false)
        .map(([name, value]) => (
          <div key={name}>
            <dt>
              <Breakable text={name} />
            </dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

/** Its first two columns are a name and a status. On a phone a row is a block, and a cell shows its `data-label`. */
export function Table({
  columns,
  children,
}: {
  columns: readonly (string | VNode)[];
  children: ComponentChildren;
}): VNode {
  return (
    <div class="scroller">
      <table>
        <thead>
          <tr>
            {columns.map((column) => (typeof column === 'string' ? <th scope="col">{column}</th> : column))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}

export function Labels({ labels }: Pick<Cluster, 'labels'>): VNode {
  return (
    <span class="chips">
      {labelTerms(labels).map((term) => (
        <span class="chip">{term}</span>
      ))}
    </span>
  );
}

export function Simulated({ connection }: { connection?: string }): VNode | null {
  const { sandboxConnections } = useContext(AboutContext);
  return connection && sandboxConnections.includes(connection) ? <span class="tag">simulated</span> : null;
}

export function Caller({ name }: { name: string }): VNode {
  const rollout = /^rollout:([\w-]+)$/.exec(name)?.[1];
  return rollout ? <a href={pathTo.rollout(rollout)}>a rollout</a> : <>{name.replace(/^local:/, '')}</>;
}
