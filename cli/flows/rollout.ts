import type { Operation } from '../../shared/model/operation.ts';
import type { Rollout } from '../../shared/model/rollout.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { concurrently, type Api } from '../api/client.ts';
import type { Context } from '../context.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { rolloutView } from '../progress/events.ts';
import { renderOutcome } from '../render/operation.ts';
import { renderRollout } from '../render/rollout.ts';
import { scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { poll } from './polling.ts';

interface RolloutState {
  readonly rollout: Rollout;
  /** The waiting operations, when they are all that the rollout has left to do for now. */
  readonly blockers: readonly Operation[];
}

/** Follows a rollout, unless told not to wait, and prints where it stands. */
export async function concludeRollout(context: Context, started: Rollout): Promise<ExitCode> {
  const first = { rollout: started, blockers: [] };
  const { rollout, blockers } = context.waits && isActive(first) ? await follow(context.api, first) : first;
  for (const operation of scrub(blockers)) printProgress(renderOutcome(operation));
  context.print(rollout, renderRollout);
  if (blockers.length > 0) return EXIT.pending;
  return rollout.status === 'succeeded' || rollout.status === 'running' ? EXIT.success : EXIT.failure;
}

function follow(api: Api, first: RolloutState): Promise<RolloutState> {
  const { id } = first.rollout;
  const show = rolloutView(printProgress);
  return poll(first, {
    isActive,
    refresh: () => readState(api, id),
    show: ({ rollout }, warning) => show(rollout, warning),
    resumeAdvice: () =>
      'The rollout goes on whenever the service runs.\n' +
      `Follow it with \`slipway rollout watch ${id}\`, or stop it with \`slipway rollout cancel ${id}\`.`,
  });
}

function isActive({ rollout, blockers }: RolloutState): boolean {
  return rollout.status === 'running' && blockers.length === 0;
}

async function readState(api: Api, id: string): Promise<RolloutState> {
  const rollout = await api.call(ROUTES.getRollout, { id });
  const wave = rollout.status === 'running' ? (rollout.waves[rollout.wave] ?? []) : [];
  if (wave.some(({ status, heldBy }) => status === 'running' || (status === 'pending' && !heldBy)))
    return { rollout, blockers: [] };

  // The rollout learns of an approval only when it next runs, so the operations themselves are read.
  const ids = wave.flatMap(
    ({ status, operation, heldBy }) => heldBy ?? (status === 'waiting' && operation ? operation : []),
  );
  const operations = await concurrently(ids, (each) => api.call(ROUTES.getOperation, { id: each }));
  return { rollout, blockers: operations.every(({ status }) => status === 'waiting') ? operations : [] };
}
