import { expect, it } from 'vitest';
import { driver } from '../../../shared/kinds/k0s/driver.ts';
import { poll } from '../poll.ts';
import { at, begin, controller, expectStatus, manifest, PATCH, worker } from './scene.ts';

const HOSTS = [controller(1), worker(11), worker(12)];

async function opened(hosts = HOSTS) {
  const scene = await begin(hosts);
  const { context } = await poll(scene.slipway, driver, manifest(hosts));
  const crash = (number: number, text = 'it crashed') => (scene.lab.host(at(number)).process!.crash = text);
  return { ...scene, crash, logs: () => driver.logs!(context) };
}

it('has none from a healthy cluster', async () => {
  expect(await (await opened()).logs()).toEqual([]);
});

it('reads a host that does not work, and says which cannot be reached', async () => {
  const { logs, crash, kill } = await opened();
  crash(11);
  kill(12);
  expect(await logs()).toEqual([
    { source: `k0s on ${at(11)}`, text: 'it crashed' },
    { source: `k0s on ${at(12)}`, text: expect.stringMatching(/^Cannot reach 192.0.2.12/) },
  ]);
});

it('does not blame the workers for a controller that is down', async () => {
  const { logs, crash } = await opened();
  crash(1);
  expect(await logs()).toEqual([{ source: `k0s on ${at(1)}`, text: 'it crashed' }]);
});

it.each([
  [10, 200],
  [1000, 65],
])('keeps the last whole lines of a log whose lines have %i bytes', async (width, count) => {
  const { lab, logs, crash } = await opened();
  const lines = Array.from({ length: 300 }, (_, index) => `${index} `.padEnd(width - 1, 'x'));
  crash(12);
  await (await lab.machine(at(12))).fs.writeFile('/var/log/k0s.err', `${lines.join('\n')}\n`);
  expect((await logs())[0]!.text.split('\n')).toEqual(lines.slice(-count));
});

it('reads five hosts at most', async () => {
  const numbers = [11, 12, 13, 14, 15, 16];
  const { logs, crash } = await opened([controller(1), ...numbers.map((number) => worker(number))]);
  for (const number of numbers) crash(number);
  expect(await logs()).toHaveLength(5);
});

it("has more of a failed job's output than the error does, though its host works", async () => {
  const { slipway, lab, logs } = await opened();
  const output = Array.from({ length: 30 }, (_, index) => `line ${index}`).join('\n');
  lab.host(at(11)).failing.curl = output;
  expectStatus(await slipway.apply(manifest(HOSTS, { version: PATCH })), 'failed');
  expect(await logs()).toEqual([
    {
      source: expect.stringMatching(/^job \w+-download on 192.0.2.11$/),
      text: expect.stringContaining(output),
    },
  ]);
});
