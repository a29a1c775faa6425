import type { VNode } from 'preact';
import { useEffect, useMemo, useRef } from 'preact/hooks';
import { parseSelector, SELECTOR_FORM } from '../../../../shared/model/selector.ts';
import { Icon } from '../parts/icon.tsx';
import { setQuery, useQuery } from '../router.ts';
import { figure, label } from '../words.ts';
import type { Row } from './fleet-data.ts';
import { COLUMNS, FACETS, FILTERS, naturally, VIEWS } from './fleet-filters.ts';

function setFilter(name: (typeof FILTERS)[number], value: string): void {
  // A version belongs to its kind.
  setQuery({ [name]: value, page: '', ...(name === 'kind' && { version: '' }) });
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
      {FACETS.map((facet) =>
        facet === 'version' ? <Versions rows={rows} /> : <Facet facet={facet} rows={rows} />,
      )}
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
  const values = useMemo(() => distinct([chosen, ...rows.map((row) => row.facets[facet])]), [rows, chosen]);
  return (
    <select
      aria-label={COLUMNS[facet]}
      value={chosen}
      onChange={(event) => setFilter(facet, event.currentTarget.value)}
    >
      <option value="">Any {facet}</option>
      {values.map((value) => (
        <option key={value} value={value}>
          {facet === 'kind' ? value : label(value)}
        </option>
      ))}
    </select>
  );
}

/** Versions by kind. Choosing one chooses its kind too, as another kind's version of the same number is unrelated. */
function Versions({ rows }: { rows: readonly Row[] }): VNode {
  const query = useQuery();
  const [kind, version] = [query.get('kind') ?? '', query.get('version') ?? ''];
  const groups = useMemo(
    () =>
      distinct(kind ? [kind] : rows.map((row) => row.kind))
        .map(
          (each) =>
            [
              each,
              distinct(rows.filter((row) => row.kind === each).map((row) => row.facets.version)),
            ] as const,
        )
        .filter(([, versions]) => versions.length > 0),
    [rows, kind],
  );
  const isListed = groups.some(([each, versions]) => each === kind && versions.includes(version));
  function choose(choice: string): void {
    const [chosenKind = '', chosen = ''] = choice.split(/ (.*)/s);
    setQuery({ kind: chosenKind || kind, version: chosen, page: '' });
  }
  return (
    <select
      aria-label={COLUMNS.version}
      value={version && `${kind} ${version}`}
      onChange={(event) => choose(event.currentTarget.value)}
    >
      <option value="">Any version</option>
      {/* An address may name a version without a kind, or one that no cluster runs any more. */}
      {version && !isListed && <option value={`${kind} ${version}`}>{version}</option>}
      {groups.map(([each, versions]) => (
        <optgroup key={each} label={each}>
          {versions.map((value) => (
            <option key={value} value={`${each} ${value}`}>
              {value}
            </option>
          ))}
        </optgroup>
      ))}
    </select>
  );
}

function distinct(values: readonly (string | undefined)[]): string[] {
  return [...new Set(values)].filter((value): value is string => !!value).sort(naturally);
}
