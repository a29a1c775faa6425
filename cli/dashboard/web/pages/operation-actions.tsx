/** Approve, reject, cancel and retry. */
import type { VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { Cluster } from '../../../../shared/model/cluster.ts';
import { inheritedFlags } from '../../../../shared/model/inherited-flags.ts';
import type { Operation, StepReport } from '../../../../shared/model/operation.ts';
import { canCancel, destroys, hasPlan, isCostlyToCancel, RETRY_HISTORY, retryOf } from '../../../effects.ts';
import { AboutContext, call, chosenUser } from '../api.ts';
import { useLive } from '../live.ts';
import { Dialog, UserField, userIn } from '../parts/dialog.tsx';
import { Caller } from '../parts/layout.tsx';
import { Failure, Message, Notice } from '../parts/states.tsx';
import { Diff } from '../parts/values.tsx';
import { navigate, pathTo } from '../router.ts';
import { count, label } from '../words.ts';
import { canRetry } from './attention.ts';
import { Beginning } from './beginning.tsx';
import { Hops } from './operation-hops.tsx';
import { overridesOf } from './operation-progress.ts';

interface ActionsProps {
  readonly operation: Operation;
  readonly cluster: Cluster | undefined;
  readonly refresh: () => void;
}

interface DialogProps {
  readonly operation: Operation;
  readonly onClose: () => void;
}

export function OperationActions({ operation, cluster, refresh }: ActionsProps): VNode {
  const [asking, setAsking] = useState<'approve' | 'reject' | 'cancel' | 'retry'>();
  function onClose(): void {
    setAsking(undefined);
    refresh();
  }
  return (
    <>
      {canCancel(operation) && <button onClick={() => setAsking('cancel')}>Cancel…</button>}
      {canRetry(operation, cluster) && <button onClick={() => setAsking('retry')}>Retry…</button>}
      {operation.waiting?.for === 'approval' && <button onClick={() => setAsking('reject')}>Reject…</button>}
      {operation.waiting?.for === 'approval' && (
        <button class="primary" onClick={() => setAsking('approve')}>
          Approve…
        </button>
      )}
      {asking === 'approve' && <Approve operation={operation} cluster={cluster} onClose={onClose} />}
      {asking === 'reject' && <Reject operation={operation} onClose={onClose} />}
      {asking === 'cancel' && <Cancel operation={operation} onClose={onClose} />}
      {asking === 'retry' && <Retry operation={operation} onClose={onClose} />}
    </>
  );
}

function Approve({ operation, cluster, onClose }: DialogProps & Pick<ActionsProps, 'cluster'>): VNode {
  // Frozen when the dialog opens, so that the digest that is sent belongs to the plan that is shown.
  const [shown] = useState(operation);
  const { cluster: name, type, waiting, requestedBy, onBehalfOf, hops } = shown;
  // The steps of a hop that is committed are in the past, and no part of what is approved.
  const isAhead = (step: StepReport): boolean =>
    !hops?.some(({ version, status }) => version === step.hop && status === 'committed');
  const plan = { ...shown, steps: shown.steps.filter(isAhead) };
  const later = hops?.filter(({ status }) => status === 'pending') ?? [];
  const { user: defaultUser } = useContext(AboutContext);
  const user = chosenUser.value || defaultUser;
  const isAuthor = [requestedBy, onBehalfOf].includes(`local:${user}`);
  const overrides = overridesOf(shown);

  async function approve(form: FormData): Promise<void> {
    await assertStill('operation', shown);
    await call('approve', { name, digest: waiting?.digest }, userIn(form));
  }

  return (
    <Dialog
      title={`Approve the ${type} of ${name}?`}
      verb="Approve"
      isDangerous={destroys(plan)}
      isLong
      onConfirm={approve}
      onClose={onClose}
    >
      <p>
        <strong>
          <Caller name={onBehalfOf ?? requestedBy} />
        </strong>{' '}
        asked for this. The approval holds for this plan (
        <code title={waiting?.digest}>{waiting?.digest.slice(0, 12)}</code>) and no other.
        {overrides && ` It ${overrides}.`}
      </p>
      {shown.message && (
        <p>
          Their message: <q>{shown.message}</q>
        </p>
      )}
      <Hops hops={hops} />
      <Review plan={plan} />
      {later.length > 0 && (
        <p>
          The approval also covers going on to {later.map(({ version }) => version).join(', then ')}. The
          steps for that are planned later.
        </p>
      )}
      {cluster && (
        <p>
          <Beginning operation={shown} window={cluster.lifecycle.maintenance_window} />
        </p>
      )}
      {defaultUser && isAuthor && (
        <Notice tone="warn" icon="user">
          You are acting as {user}, and an author cannot approve their own operation. If you are someone else,
          give your name.
        </Notice>
      )}
      {defaultUser && (
        <div>
          <UserField initial={isAuthor ? '' : (user ?? '')} />
          <small class="muted">For this approval only. This browser goes on acting as {user}.</small>
        </div>
      )}
    </Dialog>
  );
}

function Reject({ operation, onClose }: DialogProps): VNode {
  const [shown] = useState(operation);
  const { cluster: name, type, waiting } = shown;

  async function reject(form: FormData): Promise<void> {
    await assertStill('operation', shown);
    await call('reject', { name, digest: waiting?.digest, message: form.get('reason') as string });
  }

  return (
    <Dialog
      title={`Reject the ${type} of ${name}?`}
      verb="Reject"
      isDangerous
      onConfirm={reject}
      onClose={onClose}
    >
      <p>It ends, and changes nothing more. Its author is told why, and can ask for it again.</p>
      <label class="field">
        Reason
        <input name="reason" required maxLength={1000} />
      </label>
    </Dialog>
  );
}

function Review({ plan: { changes, steps } }: { plan: Pick<Operation, 'changes' | 'steps'> }): VNode {
  return (
    <div class="review" role="group" aria-label="The plan">
      <p class="muted">
        {count(changes.length, 'change')} and {count(steps.length, 'step')}
      </p>
      {changes.length > 0 && <Diff changes={changes} />}
      {steps.length > 0 && (
        <ol>
          {steps.map(({ title, destructive }) => (
            <li>
              {title} {destructive && <span class="badge bad">Destructive</span>}
            </li>
          ))}
        </ol>
      )}
    </div>
  );
}

/** Its text keeps updating, as the operation continues while the dialog is open. */
function Cancel({ operation, onClose }: DialogProps): VNode {
  const { id, cluster: name, type, finishedAt, onCancel } = operation;
  const unforetold = finishedAt
    ? 'It has ended in the meantime.'
    : 'It stops as soon as that is safe. The cluster may be left partly changed.';
  const effect = <Message text={onCancel?.description ?? unforetold} />;

  async function cancel(): Promise<void> {
    const { waiting } = await assertStill('operation', operation);
    const latest = await call('getOperation', { id });
    if (isCostlyToCancel(latest) && latest.onCancel?.outcome !== onCancel?.outcome)
      throw new Error(
        `Nothing was cancelled, as the operation has moved on. ${latest.onCancel?.description}`,
      );
    // Two operations can be open only beside a waiting change, and an earlier release takes no id.
    await call('cancel', { name, operation: waiting && id });
  }

  return (
    <Dialog
      title={`Cancel the ${type} of ${name}?`}
      verb="Cancel the operation"
      isDangerous
      onConfirm={cancel}
      onClose={onClose}
    >
      {!finishedAt && <p>If you cancel now:</p>}
      {isCostlyToCancel(operation) ? <Notice tone="bad">{effect}</Notice> : <p role="status">{effect}</p>}
    </Dialog>
  );
}

function Retry({ operation, onClose }: DialogProps): VNode | null {
  const { id, cluster: name, type } = operation;
  const { value: history, error } = useLive(() => call('listOperations', { name, limit: RETRY_HISTORY }), {
    pace: () => undefined,
  });
  if (!history) return <Failure text={error?.message} />;
  const repeated = retryOf(operation, history.items, false);
  const { isDangerous } = repeated;
  const overrides = overridesOf({ flags: inheritedFlags(repeated.flags) });
  const waivers = repeated.flags?.waive?.map((each) => `--waive ${each}`).join(' ');

  async function retry(): Promise<void> {
    await assertStill('lastOperation', operation);
    navigate(pathTo.operation((await call('retry', { name, operation: id })).id));
  }

  return (
    <Dialog
      title={`Retry the ${repeated.type} of ${name}?`}
      verb={isDangerous ? label(repeated.type) : 'Retry'}
      isDangerous={isDangerous}
      isLong
      onConfirm={retry}
      onClose={onClose}
    >
      {isDangerous && <Notice tone="bad">This will {repeated.proposal}.</Notice>}
      <p>
        {type === repeated.type || type !== 'rollback'
          ? 'A new operation asks for the same thing.'
          : 'A new operation goes forward to the upgrade. The rollback is not repeated.'}{' '}
        It plans afresh, so it does only what is left to do.
        {overrides && ` It ${overrides}.`}
      </p>
      {waivers && (
        <Notice tone="warn" title="A retry inherits no waiver">
          To waive the same again, run{' '}
          <code>
            slipway retry {name} {waivers}
          </code>{' '}
          instead.
        </Notice>
      )}
      {hasPlan(repeated) ? (
        <>
          <h3>What the earlier {repeated.type} planned</h3>
          <Review plan={repeated} />
        </>
      ) : (
        <p class="muted">The earlier {repeated.type} has no plan on record to show.</p>
      )}
    </Dialog>
  );
}

/** The API acts on a cluster's current operation, which need not be the one on a page that was left open. */
async function assertStill(
  role: 'operation' | 'lastOperation',
  { id, cluster: name }: Operation,
): Promise<Cluster> {
  const cluster = await call('getCluster', { name });
  if (cluster[role] === id || (role === 'operation' && cluster.waiting?.operation === id)) return cluster;
  throw new Error(`This is no longer the current operation of ${name}, so nothing was done.`);
}
