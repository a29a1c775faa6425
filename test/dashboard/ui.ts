import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { spawnSlipway } from '../cli/process.ts';

/** Runs `slipway ui` on a free port until the test ends. */
export async function startUi(home: string, env: Record<string, string> = {}) {
  const { child, finished } = spawnSlipway(home, ['ui', '--port', '0', '-o', 'json'], { env });
  const stop = () => (child.kill(), finished);
  onTestFinished(() => stop().then(() => undefined));
  const ended = finished.then(({ stderr }) => Promise.reject(new Error(`slipway ui ended:\n${stderr}`)));
  const [banner] = await Promise.race([once(child.stdout, 'data'), ended]);
  const link: string = JSON.parse(banner).dashboard;
  return { link, url: new URL(link).origin, stop };
}
