import pLimit from 'p-limit';
import type { Operation } from '../../shared/model/operation.ts';
import type { Rollout } from '../../shared/model/rollout.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { CONCURRENT_REQUESTS, type Api } from '../api/client.ts';
import type { Context } from '../context.ts';
import { EXIT, interruptibly, type ExitCode } from '../exit.ts';
import { RolloutView } from '../progress/rollout.ts';
import { renderOutcome } from '../render/operation.ts';
import { renderRollout } from '../render/rollout.ts';
import { scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { poll } from './polling.ts';

interface Look {
  readonly rollout: Rollout;
  /** The waiting operations, when they are all that the rollout has left to do for now. */
  readonly holdUps: readonly Operation[];
}

/** Follows a rollout, unless told not to wait, and prints where it stands. */
export async function concludeRollout(
  context: Context,
  started: Rollout,
  { wait }: { wait: boolean },
): Promise<ExitCode> {
  const first = { rollout: started, holdUps: [] };
  const { rollout, holdUps } = wait && isMoving(first) ? await follow(context.api, first) : first;
  for (const operation of scrub(holdUps)) printProgress(renderOutcome(operation));
  context.print(rollout, renderRollout);
  if (holdUps.length > 0) return EXIT.pending;
  return rollout.status === 'succeeded' || rollout.status === 'running' ? EXIT.success : EXIT.failure;
}

function follow(api: Api, first: Look): Promise<Look> {
  const { id } = first.rollout;
  const view = new RolloutView(printProgress);
  return interruptibly((signal) =>
    poll(
      first,
      { signal },
      {
        isMoving,
        refresh: () => look(api, id),
        show: ({ rollout }, trouble) => view.show(rollout, trouble),
        howToGoOn: () =>
          'The rollout goes on whenever the service runs.\n' +
          `Follow it with \`slipway rollout watch ${id}\`, or stop it with \`slipway rollout cancel ${id}\`.`,
      },
    ),
  );
}

function isMoving({ rollout, holdUps }: Look): boolean {
  return rollout.status === 'running' && holdUps.length === 0;
}

async function look(api: Api, id: string): Promise<Look> {
  const rollout = await api.call(ROUTES.getRollout, { id });
  const wave = rollout.status === 'running' ? (rollout.waves[rollout.wave] ?? []) : [];
  if (wave.some(({ status }) => status === 'running' || status === 'pending'))
    return { rollout, holdUps: [] };

  // The rollout learns of an approval only at its next turn, so the operations themselves are asked.
  const ids = wave.flatMap(({ status, operation }) => (status === 'waiting' && operation ? operation : []));
  const operations = await pLimit(CONCURRENT_REQUESTS).map(ids, (each) =>
    api.call(ROUTES.getOperation, { id: each }),
  );
  return { rollout, holdUps: operations.every(({ status }) => status === 'waiting') ? operations : [] };
}
