/** The commands that act on a cluster's newest operation. */
import { SlipwayError } from '../../shared/model/errors.ts';
import { kindFlagsIn } from '../../shared/model/flags.ts';
import { inheritedFlags } from '../../shared/model/inherited-flags.ts';
import { withFallback } from '../../shared/model/json.ts';
import { isOpen, type Operation } from '../../shared/model/operation.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import type { Flags } from '../../shared/model/services.ts';
import type { CommandDefinition, Context } from '../context.ts';
import { isCostlyToCancel, isLeftMidway, RETRY_HISTORY, retryOf } from '../effects.ts';
import { EXIT, type ExitCode } from '../exit.ts';
import { conclude, recentOperations } from '../flows/follow.ts';
import { renderRequest, renderWait, withOverrides } from '../render/operation.ts';
import { renderWork } from '../render/plan.ts';
import { indent, printable, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import {
  flagsGiven,
  kindOptions,
  NOW,
  queryOf,
  RESTORE_BACKUP,
  waiveOption,
  type Overrides,
} from './flags.ts';
import { checkedOption, CLUSTER, noWaitOption, onBehalfOfOption } from './options.ts';

export const approve: CommandDefinition = {
  description: "Review and approve someone else's waiting operation",
  isRecorded: true,
  takes: () => [
    CLUSTER,
    checkedOption(
      '--digest <digest>',
      'approve only the plan with this digest',
      ROUTES.approve.query.shape.digest,
    ),
    noWaitOption(),
  ],
  async run(context, name: string, options: { digest?: string }) {
    const [operation] = await recentOperations(context.api, name, 1);
    if (operation?.waiting?.for !== 'approval') {
      const instead = operation?.waiting ? ` ${renderWait(operation)}` : '';
      throw new SlipwayError('refused', `${name} has no operation that is waiting for approval.${instead}`);
    }

    const { digest } = operation.waiting;
    printProgress(`${renderRequest(scrub(operation))}\n`);
    if (options.digest !== undefined && options.digest !== digest) {
      throw new SlipwayError(
        'stale-plan',
        `The plan that is waiting has the digest ${digest}, not ${options.digest}, so nothing was approved. Review it again.`,
      );
    }
    await context.confirm(`approve this ${operation.type} of ${name}`);
    return conclude(context, await context.api.call(ROUTES.approve, { name, query: { digest } }));
  },
};

export const reject: CommandDefinition = {
  description: 'Review and reject a waiting operation, with a reason',
  takes: () => [
    CLUSTER,
    checkedOption(
      '--reason, --message <text>',
      'why; its author is told',
      ROUTES.reject.query.shape.message,
    ).makeOptionMandatory(),
    onBehalfOfOption(),
    checkedOption(
      '--digest <digest>',
      'reject only the plan with this digest',
      ROUTES.reject.query.shape.digest,
    ),
    noWaitOption(),
  ],
  async run(context, name: string, options: { digest?: string }) {
    const [operation] = await recentOperations(context.api, name, 1);
    if (!operation?.waiting) throw new SlipwayError('refused', `${name} has no change that is waiting.`);
    printProgress(`${renderRequest(scrub(operation))}\n`);
    await context.confirm(`reject this ${operation.type} of ${name}`);
    const query = { digest: options.digest ?? operation.waiting.digest };
    return conclude(context, await context.api.call(ROUTES.reject, { name, query }), exitCodeOfStopping);
  },
};

export const cancel: CommandDefinition = {
  description: 'Cancel the open operation, saying first what that will do',
  isRecorded: true,
  takes: () => [
    CLUSTER,
    checkedOption(
      '--operation <id>',
      'just this operation, such as a backup that is passing a waiting change',
      ROUTES.cancel.query.shape.operation,
    ),
    noWaitOption(),
  ],
  async run(context, name: string, { operation }: { operation?: string }) {
    await warnOfCancel(context, name, operation);
    const cancelled = await context.api.call(ROUTES.cancel, { name, query: { operation } });
    return conclude(context, cancelled, exitCodeOfStopping);
  },
};

function exitCodeOfStopping({ status }: Operation): ExitCode {
  if (status === 'succeeded') printProgress('The cancel came too late to stop it.');
  const hasFailed = status === 'succeeded' || status === 'failed' || status === 'needs-attention';
  return hasFailed ? EXIT.failure : EXIT.success;
}

/** Prints what cancelling now would do. It prompts only on a terminal: a script's cancel always goes ahead. */
async function warnOfCancel(context: Context, name: string, id: string | undefined): Promise<void> {
  let agreed: Operation | undefined;
  // The operation continues during the prompt, so it is read again afterwards.
  for (;;) {
    const [operation] =
      id === undefined
        ? await recentOperations(context.api, name, 1)
        : [await context.api.call(ROUTES.getOperation, { id })];
    if (agreed && operation?.id !== agreed.id) {
      throw new SlipwayError(
        'refused',
        `Another operation on ${name} has begun since, so nothing was cancelled. See \`slipway history ${name}\`.`,
      );
    }
    // The service explains a refusal itself.
    if (!operation?.onCancel || !isOpen(operation) || operation.cancelRequested) return;
    const { outcome, description } = operation.onCancel;
    if (outcome === 'refused' || outcome === agreed?.onCancel?.outcome) return;

    printProgress(`If the ${operation.type} of ${name} is cancelled now:\n  ${printable(description)}`);
    if (!context.asks || !isCostlyToCancel(operation)) return;
    await context.confirm(`cancel the ${operation.type} of ${name} all the same`);
    agreed = operation;
  }
}

export const retry: CommandDefinition = {
  description: "Continue a cluster's newest operation; after a failed rollback, go forward to the upgrade",
  isRecorded: true,
  takes: () => [CLUSTER, RESTORE_BACKUP, waiveOption(), ...kindOptions(), NOW, noWaitOption()],
  async run(context, name: string, options: Overrides) {
    const history = await historyToRetry(context, name);
    const [newest] = history;
    if (!newest) throw new SlipwayError('not-found', `${name} has had no operation yet.`);
    // Refused in the CLI: the operation could end before the request arrives, and would be retried without a prompt.
    if (isOpen(newest)) {
      throw new SlipwayError(
        'locked',
        `The ${newest.type} of ${name} has not ended, so there is nothing to retry. Follow it with \`slipway wait ${name}\`.`,
      );
    }
    // The service says why these cannot be retried.
    if ((newest.status !== 'succeeded' || isLeftMidway(history)) && newest.errorCode !== 'stale-plan')
      await confirmRetry(context, newest, history, flagsGiven(options));

    const query = { ...queryOf(options), operation: newest.id };
    return conclude(context, await context.api.call(ROUTES.retry, { name, query }));
  },
};

/** The newest operations, from the one that a retry would be about. */
async function historyToRetry({ api }: Context, name: string): Promise<Operation[]> {
  const history: Operation[] = [];
  let cursor: string | undefined;
  do {
    const page = await api.call(ROUTES.listOperations, { name, query: { limit: RETRY_HISTORY, cursor } });
    history.push(...page.items.filter((each) => isOpen(each) || each.requestedBy !== 'schedule:backup'));
    cursor = page.next;
  } while (cursor !== undefined && history.length < RETRY_HISTORY);
  // A stop or a start that has passed a waiting change, and failed, can be retried beside it.
  const [first, second] = history;
  const hasPassed = first?.waiting && second && !isOpen(second) && second.createdAt > first.createdAt;
  if (hasPassed && second.status !== 'succeeded') return history.slice(1);
  if (history[0]?.type !== 'forget' || history[0].status !== 'succeeded') return history;

  // A cluster that was forgotten, and then restored by `state import`, continues from where it was exported.
  const { lastOperation } = await api.call(ROUTES.getCluster, { name });
  const position = history.findIndex(({ id }) => id === lastOperation);
  return history.slice(Math.max(0, position));
}

async function confirmRetry(
  context: Context,
  newest: Operation,
  history: readonly Operation[],
  flags: Flags,
): Promise<void> {
  const repeated = retryOf(newest, history, flags.restoreBackup === true);
  if (!repeated.isDangerous && !flags.restoreBackup && kindFlagsIn(flags).length === 0) return;

  const plan = renderWork(scrub(repeated));
  if (plan !== '') printProgress(`A retry does what is left of this ${repeated.type}:\n${indent(plan)}\n`);
  const overrides = withFallback(flags, inheritedFlags(repeated.flags));
  await context.confirm(printable(withOverrides(repeated.proposal, overrides)));

  // An older service does not check the operation's id, and another may have started during the prompt.
  const { id, cluster } = newest;
  if (context.asks && (await historyToRetry(context, cluster))[0]?.id !== id) {
    throw new SlipwayError(
      'refused',
      `Operation ${id} is no longer the newest of ${cluster}, so nothing was retried. See \`slipway history ${cluster}\`.`,
    );
  }
}
