/** The rules that are about no one cluster. */
import type { History } from '../history.ts';

export function* everythingEnds({ unfinished, rollouts }: History) {
  yield* unfinished;
  for (const { id, status, waves } of rollouts) {
    const open = waves.flat().find((target) => target.status === 'running' || target.status === 'waiting');
    if (status === 'running') yield `the rollout ${id} never ended`;
    else if (open) yield `the ${status} rollout ${id} still shows ${open.cluster} as ${open.status}`;
  }
}

export function* noSecretIsVisible({ secrets, visible }: History) {
  const text = visible.join('\n');
  for (const secret of secrets) {
    const index = text.indexOf(secret);
    if (index >= 0) yield `a secret shows in: ${text.slice(Math.max(0, index - 200), index + secret.length)}`;
  }
}
