/** Looks, and the delay in noticing the end, for creates of about 30 minutes. */
import { secondsToNextLook } from '../../shared/engine/phases/polling.ts';
import { blend } from '../../shared/store/durations.ts';
import { seeded } from '../support/random.ts';
import { mean, type Figure } from './figures.ts';

const RUNS = 20_000;

function play(firstLookAt: number, gapAfter: (elapsed: number, looks: number, learned?: number) => number) {
  const random = seeded(1);
  const normal = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  let learned;
  const runs = Array.from({ length: RUNS }, () => {
    const duration = 1800 * Math.exp(0.15 * normal());
    let [elapsed, looks] = [firstLookAt, 1];
    // A Wait state takes whole seconds.
    for (; elapsed < duration; looks += 1) elapsed += Math.ceil(gapAfter(elapsed, looks, learned));
    learned = blend(elapsed, learned);
    return { looks, delay: elapsed - duration };
  });
  return { looks: mean(runs.map(({ looks }) => looks)), delay: mean(runs.map(({ delay }) => delay)) };
}

export function polling(): Figure[] {
  const rhythms = [
    [
      'Slipway, durations learned',
      play(0, (elapsed, _looks, learned) => secondsToNextLook(elapsed, learned)),
      55,
      9,
    ],
    ['Slipway, no history', play(0, (elapsed) => secondsToNextLook(elapsed, undefined)), 91, 13],
    ['The Hopsworks provider', play(30, (_elapsed, looks) => (looks % 2 === 1 ? 30 : 10))],
    ['The Tanzu provider', play(10, () => 10)],
  ] as const;
  return rhythms.flatMap(([who, { looks, delay }, mostLooks, longestDelay]) => [
    { measure: `${who}: looks`, value: looks, unit: '', target: mostLooks },
    { measure: `${who}: mean delay`, value: delay, unit: 's', target: longestDelay },
  ]);
}
