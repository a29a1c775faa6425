/** Runs the built command as people do: as a process of its own. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { PATHS } from '../../infra/paths.ts';

const BIN = join(PATHS.root, 'cli', 'bin', 'slipway.js');

export interface SpawnOptions {
  readonly env?: Record<string, string>;
  readonly input?: string;
}

export function spawnSlipway(home: string, args: string[], { env, input }: SpawnOptions = {}) {
  const child = spawn(process.execPath, [BIN, ...args], {
    // Nothing is inherited, so that no real credential or deployment can be reached.
    env: { SLIPWAY_HOME: home, HOME: home, AWS_EC2_METADATA_DISABLED: 'true', ...env },
  });
  child.stdin.end(input);

  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text) => (output.stderr += text));
  const finished = once(child, 'close').then(([code]) => ({
    code: code as number | null,
    ...output,
    json: () => JSON.parse(output.stdout),
  }));

  function printed(stream: 'stdout' | 'stderr', pattern: RegExp) {
    return new Promise<void>((resolve, reject) => {
      const check = () => pattern.test(output[stream]) && resolve();
      child[stream].on('data', check);
      check();
      void finished.then(() => reject(new Error(`It ended without printing ${pattern}:\n${output.stderr}`)));
    });
  }

  return { child, finished, printed };
}

export function slipway(home: string, args: string[], options?: SpawnOptions) {
  return spawnSlipway(home, args, options).finished;
}

/** Starts `slipway serve --sandbox` on a free port, and resolves once it listens. */
export async function serve(home: string, timeScale = 20, options?: SpawnOptions, more: string[] = []) {
  const service = spawnSlipway(
    home,
    ['serve', '--sandbox', '--port', '0', '--time-scale', String(timeScale), ...more],
    options,
  );
  await service.printed('stdout', /listening/);
  return {
    stop(signal: NodeJS.Signals = 'SIGTERM') {
      service.child.kill(signal);
      return service.finished;
    },
  };
}
