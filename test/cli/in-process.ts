/** Runs a command as cli/main.ts does, without the cost of a process. One at a time. */
import { stripVTControlCharacters } from 'node:util';
import { CommanderError } from 'commander';
import { afterAll, beforeAll, vi } from 'vitest';
import { exitCodeOfError } from '../../cli/exit.ts';
import { buildProgram } from '../../cli/program.ts';
import { printError } from '../../cli/terminal.ts';
import { homeAt } from '../../infra/local/home.ts';
import { startService } from '../../infra/local/service.ts';

export async function run(...args: string[]) {
  const output = { stdout: '', stderr: '' };
  const spies = (['stdout', 'stderr'] as const).map((name) =>
    vi.spyOn(process[name], 'write').mockImplementation((text) => {
      output[name] += stripVTControlCharacters(String(text));
      return true;
    }),
  );
  try {
    await buildProgram().parseAsync(args, { from: 'user' });
  } catch (error) {
    if (!(error instanceof CommanderError)) printError(error);
    process.exitCode = error instanceof CommanderError ? 2 : exitCodeOfError(error);
  }
  const code = process.exitCode ?? 0;
  process.exitCode = undefined;
  for (const spy of spies) spy.mockRestore();
  return { code, ...output, json: () => JSON.parse(output.stdout) };
}

export async function json(...args: string[]) {
  const { stdout, stderr } = await run(...args, '-o', 'json');
  if (stdout === '') throw new Error(stderr);
  return JSON.parse(stdout);
}

/** The real local service for the tests of one file, and the only one that their commands can find. */
export function useService(folder: string, { sandbox = false } = {}) {
  let service;
  beforeAll(async () => {
    vi.stubEnv('SLIPWAY_HOME', folder);
    vi.stubEnv('SLIPWAY_URL', '');
    vi.stubEnv('SLIPWAY_USER', 'author');
    service = await startService({ home: homeAt(folder), port: 0, sandbox, timeScale: 60, log() {} });
  });
  afterAll(() => service.close());
}

/** Sets a variable for as long as `work` takes. */
export async function withEnv<Result>(name: string, value: string, work: () => Promise<Result>) {
  const before = process.env[name];
  vi.stubEnv(name, value);
  try {
    return await work();
  } finally {
    vi.stubEnv(name, before);
  }
}
