import type { VNode } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { parseSelector, SELECTOR_FORM } from '../../../../shared/model/selector.ts';
import { Icon } from '../parts/icon.tsx';
import { setQuery, useQuery } from '../router.ts';
import { figure, label } from '../words.ts';
import type { Row } from './fleet-data.ts';
import { COLUMNS, FACETS, FILTERS, naturally, VIEWS } from './fleet-filters.ts';

function setFilter(name: (typeof FILTERS)[number], value: string): void {
  setQuery({ [name]: value, page: '' });
}

export function ClearFilters(): VNode {
  const clear = (): void => setQuery(Object.fromEntries([...FILTERS, 'page'].map((name) => [name, ''])));
  return <button onClick={clear}>Clear filters</button>;
}

export function Tiles({ rows }: { rows: readonly Row[] }): VNode {
  const chosen = useQuery().get('view') ?? '';
  return (
    <div class="tiles" role="group" aria-label="Views">
      {VIEWS.map(({ id, title, tone, holds }) => {
        const amount = rows.filter(holds).length;
        return (
          <button
            class={id && amount > 0 ? tone : undefined}
            aria-pressed={id === chosen}
            onClick={() => setFilter('view', id === chosen ? '' : id)}
          >
            <span>{title}</span> <strong>{figure(amount)}</strong>
          </button>
        );
      })}
    </div>
  );
}

export function Toolbar({ rows }: { rows: readonly Row[] }): VNode {
  const query = useQuery();
  const search = useRef<HTMLInputElement>(null);
  const labels = query.get('labels') ?? '';
  const isBadSelector = labels.trim() !== '' && !parseSelector(labels);

  useEffect(() => {
    function onKey(event: KeyboardEvent): void {
      if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
      event.preventDefault();
      search.current?.focus();
    }
    addEventListener('keydown', onKey);
    return () => removeEventListener('keydown', onKey);
  }, []);

  return (
    <div class="toolbar" role="search">
      <label class="search">
        <Icon name="search" />
        <input
          ref={search}
          type="search"
          aria-label="Search"
          aria-keyshortcuts="/"
          placeholder="Search clusters"
          value={query.get('q') ?? ''}
          onInput={(event) => setFilter('q', event.currentTarget.value)}
        />
        <kbd aria-hidden="true">/</kbd>
      </label>
      <input
        aria-label="Label selector"
        aria-invalid={isBadSelector}
        aria-describedby={isBadSelector ? 'selector-form' : undefined}
        placeholder="Labels: env=prod"
        spellcheck={false}
        value={labels}
        onInput={(event) => setFilter('labels', event.currentTarget.value)}
      />
      {FACETS.map((facet) => (
        <Facet facet={facet} rows={rows} />
      ))}
      {FILTERS.some((name) => query.has(name)) && <ClearFilters />}
      {isBadSelector && (
        <p id="selector-form" class="muted">
          Not applied yet. A selector is {SELECTOR_FORM}.
        </p>
      )}
    </div>
  );
}

/** Its choices are the values that the fleet has. */
function Facet({ facet, rows }: { facet: (typeof FACETS)[number]; rows: readonly Row[] }): VNode {
  const chosen = useQuery().get(facet) ?? '';
  const values = useMemo(
    () =>
      [...new Set([chosen, ...rows.map((row) => row.facets[facet] ?? '')])].filter(Boolean).sort(naturally),
    [rows, chosen],
  );
  const isWord = facet !== 'kind' && facet !== 'version';
  return (
    <select
      aria-label={COLUMNS[facet]}
      value={chosen}
      onChange={(event) => setFilter(facet, event.currentTarget.value)}
    >
      <option value="">Any {facet}</option>
      {values.map((value) => (
        <option key={value} value={value}>
          {isWord ? label(value) : value}
        </option>
      ))}
    </select>
  );
}
