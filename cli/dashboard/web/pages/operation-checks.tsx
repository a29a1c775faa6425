/** Each check over time. */
import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CheckReport, CheckResult, CheckStage } from '../../../../shared/model/checks.ts';
import { Card } from '../parts/layout.tsx';
import { APPEARANCES, Badge, Mark } from '../parts/status.tsx';
import { Exact } from '../parts/time.tsx';
import { count, label } from '../words.ts';
import { chartsOf, isScattered, spansOf, type Axis, type Chart } from './check-axis.ts';

const VERDICTS = ['pass', 'fail', 'unknown'] as const;

const STAGES: Record<CheckStage, string> = {
  before: 'before the upgrade',
  batch: 'between batches',
  bake: 'in the bake',
  soak: 'in the soak',
  rollback: 'after the rollback',
};

/** A failing check's results are listed at once if there are no more than this. */
const FEW_RESULTS = 4;

export function Checks({ checks }: { checks: readonly CheckReport[] }): VNode {
  const hasScattered = checks.some(({ results, isWaived }) =>
    results.some((result) => isScattered(result, isWaived)),
  );
  return (
    <Card title="Checks" aside={<Legend />}>
      {chartsOf(checks).map((chart) => (
        <HopChart key={chart.hop} chart={chart} />
      ))}
      {hasScattered && (
        <footer>
          Runs between batches may be far apart. Of several that agree, only the first and the last are drawn.
        </footer>
      )}
    </Card>
  );
}

function Legend(): VNode {
  return (
    <span class="legend" aria-hidden="true">
      {VERDICTS.map((verdict) => (
        <span>
          <span class={`run ${verdict} ${APPEARANCES[verdict].tone}`} /> {label(verdict)}
        </span>
      ))}
      <span>
        <span class="no-run" /> No run
      </span>
    </span>
  );
}

function HopChart({ chart: { hop, axis, checks } }: { chart: Chart }): VNode {
  const rows = (
    <ul class="checks">
      {checks.map((check) => (
        <CheckRow key={check.name} check={check} axis={axis} />
      ))}
    </ul>
  );
  if (hop === undefined) return rows;
  return (
    <section class="part" aria-label={`Checks of the hop to ${hop}`}>
      <header>
        <h3>Hop to {hop}</h3>
      </header>
      {rows}
    </section>
  );
}

function CheckRow({ check, axis }: { check: CheckReport; axis: Axis | undefined }): VNode {
  const { name, type, isWaived, results, omitted } = check;
  const latest = results.at(-1);
  const [startsOpen] = useState(
    !isWaived && results.length <= FEW_RESULTS && results.some(({ verdict }) => verdict !== 'pass'),
  );
  const runs = results.reduce((total, result) => total + result.runs, 0);
  return (
    <li aria-label={name}>
      <div class="row">
        <strong>{name}</strong>
        <span class="tag">{type}</span>
        {isWaived && <Badge status="waived" />}
        <span class="actions">{latest && <Badge status={latest.verdict} />}</span>
      </div>
      <p class="muted message">{latest ? `Latest: ${latest.value}` : 'No run is listed.'}</p>
      {axis && latest && <Strip check={check} axis={axis} />}
      {omitted !== undefined && <p class="muted">Not drawn or listed: {count(omitted, 'earlier run')}.</p>}
      {latest && (
        <details open={startsOpen}>
          <summary>Values and times of {count(runs, 'run')}</summary>
          <ol class="results">
            {results.map((result) => (
              <Result result={result} />
            ))}
          </ol>
        </details>
      )}
    </li>
  );
}

function Strip({ check, axis }: { check: CheckReport; axis: Axis }): VNode {
  const totals = VERDICTS.map((verdict) => {
    const having = check.results.filter((result) => result.verdict === verdict);
    return `${having.reduce((total, { runs }) => total + runs, 0)} ${verdict}`;
  });
  return (
    <div>
      <div class="strip" role="img" aria-label={`Runs over time: ${totals.join(', ')}`}>
        {spansOf(check, axis).map(({ verdict, start, length }) => (
          <span
            class={`run ${verdict} ${APPEARANCES[verdict].tone}`}
            style={{ '--start': String(start), '--length': String(length) }}
          />
        ))}
      </div>
      <div class="axis">
        <Exact at={axis.from} />
        {axis.to !== axis.from && <Exact at={axis.to} since={axis.from} />}
      </div>
    </div>
  );
}

function Result({ result: { stage, verdict, value, runs, from, to } }: { result: CheckResult }): VNode {
  return (
    <li>
      <Mark status={verdict} />
      <div>
        <div class="message">{value}</div>
        <small class="muted">
          {count(runs, 'run')} {STAGES[stage]} · <Exact at={from} to={to === from ? undefined : to} />
        </small>
      </div>
    </li>
  );
}
