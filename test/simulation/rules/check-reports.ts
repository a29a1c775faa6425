/** Every value and time that Slipway gives for a check is in the application's log. */
import { spanOf, titleOf, type ClusterHistory, type History, type Probe } from '../history.ts';
import { within } from '../hops.ts';
import { TARGETS } from '../world/application.ts';

/** As in `Check "shop" failed 3 times: HTTP 503 at 10:00:00, 10:00:30; HTTP 502 at 10:01:00 (UTC).` */
const FAILURES = /Check "([^"]+)" (failed|did not pass) (?:once|(\d+) times): (.+?) \(UTC\)\./g;
const LATEST = /Check "([^"]+)" (failed|was unknown) at ([\d:]+) UTC: (.+?)\.(?: |$)/g;
const VERDICTS = { failed: ['fail'], 'was unknown': ['unknown'], 'did not pass': ['fail', 'unknown'] };

interface Claim {
  readonly name: string;
  readonly verdicts: readonly string[];
  /** Of the day, to the second. */
  readonly time: string;
  readonly value?: string;
}

export function* checkReportsAreTrue(history: ClusterHistory, { rollouts }: History) {
  for (const operation of history.operations) {
    const probes = within(spanOf(operation), history.probes);
    yield* untruthsIn(operation.error, probes, titleOf(operation));
    for (const { name, results } of operation.checks ?? []) {
      for (const { verdict, value, from, to } of results) {
        const first = { name, verdicts: [verdict], time: from.slice(11, 19) };
        for (const claim of [first, { ...first, time: to.slice(11, 19), value }])
          if (!probes.some((probe) => bearsOut(probe, claim))) yield untruth(titleOf(operation), claim);
      }
    }
  }
  for (const { id, waves } of rollouts) {
    const target = waves.flat().find(({ cluster }) => cluster === history.name);
    yield* untruthsIn(target?.message, history.probes, `the rollout ${id}`);
  }
}

function* untruthsIn(text: string | undefined, probes: readonly Probe[], source: string) {
  for (const [sentence, name, verb, count = '1', list] of text?.matchAll(FAILURES) ?? []) {
    const claims = list.split('; ').flatMap((part) => {
      const [value, times] = part.split(' at ');
      return times.split(', ').map((time) => ({ name, verdicts: VERDICTS[verb], time, value }));
    });
    if (claims.length !== Number(count)) yield `${source} miscounts: ${sentence}`;
    // One response is evidence for one failure.
    const unused = [...probes];
    for (const claim of claims) {
      const index = unused.findIndex((probe) => bearsOut(probe, claim));
      if (index < 0) yield untruth(source, claim);
      else unused.splice(index, 1);
    }
  }
  for (const [, name, verb, time, value] of text?.matchAll(LATEST) ?? []) {
    const claim = { name, verdicts: VERDICTS[verb], time, value };
    if (!probes.some((probe) => bearsOut(probe, claim))) yield untruth(source, claim);
  }
}

function bearsOut(probe: Probe, { name, verdicts, time, value }: Claim) {
  return (
    Object.values(TARGETS[name.split('@')[0]]).includes(probe.target) &&
    verdicts.includes(probe.verdict) &&
    new Date(probe.at).toISOString().slice(11, 19) === time &&
    (value === undefined || value.replace(/ \(max .*\)$/, '') === probe.value)
  );
}

function untruth(source: string, { name, verdicts, time, value = 'a value' }: Claim) {
  return `${source} says that ${name} gave ${value} (${verdicts.join(' or ')}) at ${time} UTC, and it did not`;
}
