/** Distinguishes a script's own result from a banner, a forced command, or output that was cut short. */
import { sh, type Script } from '../host/shell.ts';

const SUCCEEDED = '\n@@slipway-succeeded\n';
const FAILED = /\n@@slipway-failed (\d+)\n/;

/** The script, followed by a mark of how it ended. */
export function withEndMark(script: Script): Script {
  return sh`(
    ${script}
    )
    code=$?
    if [ "$code" = 0 ]; then printf '\\n@@slipway-succeeded\\n'
    else printf '\\n@@slipway-failed %s\\n' "$code" >&2; exit "$code"; fi`;
}

/** Returns undefined unless the script ran to its end. */
export function outputIn(stdout: string): string | undefined {
  const end = stdout.lastIndexOf(SUCCEEDED);
  return end < 0 ? undefined : stdout.slice(0, end);
}

/** Returns undefined unless it was the script that failed. */
export function failureIn(stderr: string): string | undefined {
  const mark = FAILED.exec(stderr);
  return mark ? stderr.slice(0, mark.index).trim() || `exit status ${mark[1]}` : undefined;
}
