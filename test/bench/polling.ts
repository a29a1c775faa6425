/** Polls, and the delay in noticing the end, for creates of about 30 minutes. */
import { secondsToNextPoll } from '../../shared/engine/polling.ts';
import { blend } from '../../shared/store/durations.ts';
import { seeded } from '../support/random.ts';
import { mean, type Figure } from './figures.ts';

const RUNS = 20_000;

function play(firstPollAt: number, gapAfter: (elapsed: number, polls: number, learned?: number) => number) {
  const random = seeded(1);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  let learned;
  const runs = Array.from({ length: RUNS }, () => {
    const duration = 1800 * Math.exp(0.15 * normal());
    let [elapsed, polls] = [firstPollAt, 1];
    // A Wait state takes whole seconds.
    for (; elapsed < duration; polls += 1) elapsed += Math.ceil(gapAfter(elapsed, polls, learned));
    learned = blend(elapsed, learned);
    return { polls, delay: elapsed - duration };
  });
  return { polls: mean(runs.map(({ polls }) => polls)), delay: mean(runs.map(({ delay }) => delay)) };
}

export function polling(): Figure[] {
  const strategies = [
    [
      'Slipway, durations learned',
      play(0, (elapsed, _polls, learned) => secondsToNextPoll(elapsed, learned)),
      55,
      9,
    ],
    ['Slipway, no history', play(0, (elapsed) => secondsToNextPoll(elapsed, undefined)), 91, 13],
    ['The Hopsworks provider', play(30, (_elapsed, polls) => (polls % 2 === 1 ? 30 : 10))],
    ['The Tanzu provider', play(10, () => 10)],
  ] as const;
  return strategies.flatMap(([who, { polls, delay }, mostPolls, longestDelay]) => [
    { measure: `${who}: polls`, value: polls, unit: '', target: mostPolls },
    { measure: `${who}: mean delay`, value: delay, unit: 's', target: longestDelay },
  ]);
}
