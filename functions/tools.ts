import { execFile } from 'node:child_process';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { isErrorNamed, SlipwayError } from '../shared/model/errors.ts';
import type { Tool, ToolCall, ToolResult } from '../shared/model/services.ts';

const MAX_OUTPUT_BYTES = 64 * 1024 * 1024;

/** The environment variable that holds a program's path. */
export function toolVariable(name: string): string {
  return `SLIPWAY_${name.toUpperCase().replaceAll(/\W/g, '_')}`;
}

/** The program that `SLIPWAY_<NAME>` names, or else the one on PATH. */
export function installedTool(name: string): Tool {
  return async (call, signal) => {
    const folder = await mkdtemp(join(tmpdir(), 'slipway-'));
    try {
      for (const [file, content] of Object.entries(call.files ?? {})) {
        await writeFile(join(folder, basename(file)), content, { mode: 0o600 });
      }
      return await run(name, call, folder, signal);
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  };
}

function run(name: string, call: ToolCall, folder: string, signal: AbortSignal): Promise<ToolResult> {
  const setting = toolVariable(name);
  const given = process.env[setting];
  const options = {
    cwd: folder,
    // Do not pass on the function's environment, which holds its AWS credentials.
    env: { PATH: process.env.PATH, HOME: folder, TMPDIR: folder, ...call.env },
    timeout: call.timeoutSeconds * 1000,
    killSignal: 'SIGKILL',
    maxBuffer: MAX_OUTPUT_BYTES,
    signal,
  } as const;
  const program = given?.includes('/') ? resolve(given) : given || name;
  return new Promise((finish, reject) => {
    const child = execFile(program, call.args, options, (error, stdout, stderr) => {
      if (!isErrorNamed(error, 'ENOENT', 'EACCES'))
        return finish({ exitCode: child.exitCode, stdout, stderr });
      const where = given
        ? `${setting} is ${given}, which cannot be run`
        : `There is no ${name} on the service's PATH`;
      const remedy = `Install ${name}, or set ${setting} to its path, and restart the service.`;
      reject(new SlipwayError('refused', `${where}. ${remedy}`));
    });
    // A program may exit without reading its input.
    child.stdin?.on('error', () => undefined).end(call.stdin);
  });
}
