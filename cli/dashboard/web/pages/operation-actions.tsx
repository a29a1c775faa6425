/** Approve, cancel and retry. */
import type { VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { Operation } from '../../../../shared/model/operation.ts';
import { AboutContext, call, chosenUser } from '../api.ts';
import { Dialog } from '../parts/dialog.tsx';
import { Caller } from '../parts/layout.tsx';
import { Notice } from '../parts/states.tsx';
import { adoptUser, UserField } from '../parts/user-field.tsx';
import { Diff } from '../parts/values.tsx';
import { navigate, pathTo } from '../router.ts';
import { overridesOf, shownStatus } from './operation-progress.ts';

interface ActionsProps {
  readonly operation: Operation;
  /** Only a cluster's newest operation can be retried. */
  readonly isNewest: boolean;
  readonly refresh: () => void;
}

interface DialogProps {
  readonly operation: Operation;
  readonly onClose: () => void;
}

export function OperationActions({ operation, isNewest, refresh }: ActionsProps): VNode {
  const [asking, setAsking] = useState<'approve' | 'cancel' | 'retry'>();
  const { type, waiting, finishedAt, cancelRequested, errorCode } = operation;
  const status = shownStatus(operation);
  const canCancel = !finishedAt && !cancelRequested && status !== 'rolling-back' && type !== 'rollback';
  const canRetry = isNewest && status !== 'succeeded' && errorCode !== 'stale-plan';
  function onClose(): void {
    setAsking(undefined);
    refresh();
  }
  return (
    <>
      {canCancel && <button onClick={() => setAsking('cancel')}>Cancel…</button>}
      {canRetry && <button onClick={() => setAsking('retry')}>Retry…</button>}
      {waiting?.for === 'approval' && (
        <button class="primary" onClick={() => setAsking('approve')}>
          Approve…
        </button>
      )}
      {asking === 'approve' && <Approve operation={operation} onClose={onClose} />}
      {asking === 'cancel' && <Cancel operation={operation} onClose={onClose} />}
      {asking === 'retry' && <Retry operation={operation} onClose={onClose} />}
    </>
  );
}

function Approve({ operation, onClose }: DialogProps): VNode {
  // Held still while the page behind goes on updating, so the digest that is sent is that of the plan on show.
  const [shown] = useState(operation);
  const { cluster: name, type, changes, steps, waiting, requestedBy, onBehalfOf } = shown;
  const { user: defaultUser } = useContext(AboutContext);
  const user = chosenUser.value || defaultUser;
  const isAuthor = [requestedBy, onBehalfOf].includes(`local:${user}`);
  const overrides = overridesOf(shown);
  const destroys =
    ['delete', 'replace', 'restore'].includes(type) || changes.some(({ effect }) => effect === 'recreate');

  async function approve(form: FormData): Promise<void> {
    adoptUser(form);
    await assertStill('operation', shown);
    await call('approve', { name, digest: waiting?.digest });
  }

  return (
    <Dialog
      title={`Approve the ${type} of ${name}?`}
      verb="Approve"
      isDangerous={destroys}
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
      <div class="review" role="group" aria-label="The plan" tabIndex={0}>
        {changes.length > 0 && <Diff changes={changes} />}
        {steps.length > 0 && (
          <ol>
            {steps.map(({ title }) => (
              <li>{title}</li>
            ))}
          </ol>
        )}
      </div>
      {defaultUser && isAuthor && (
        <Notice tone="warn" icon="user">
          You are acting as {user}, and an author cannot approve their own operation. If you are someone else,
          give your name.
        </Notice>
      )}
      {defaultUser && <UserField initial={isAuthor ? '' : (user ?? '')} />}
    </Dialog>
  );
}

function Cancel({ operation, onClose }: DialogProps): VNode {
  const { cluster: name, type, waiting } = operation;
  const whileRunning =
    type === 'upgrade'
      ? 'It stops as soon as that is safe. An upgrade that has begun, and is not yet committed, is rolled back.'
      : 'It stops as soon as that is safe. What it has done stays, and the vendor may finish what it has begun.';
  const cancel = (): Promise<unknown> =>
    assertStill('operation', operation).then(() => call('cancel', { name }));
  return (
    <Dialog
      title={`Cancel the ${type} of ${name}?`}
      verb="Cancel the operation"
      isDangerous
      onConfirm={cancel}
      onClose={onClose}
    >
      <p>{waiting ? 'It has changed nothing yet.' : whileRunning}</p>
    </Dialog>
  );
}

function Retry({ operation, onClose }: DialogProps): VNode {
  const { cluster: name, type } = operation;
  async function retry(): Promise<void> {
    await assertStill('lastOperation', operation);
    navigate(pathTo.operation((await call('retry', { name })).id));
  }
  return (
    <Dialog title={`Retry the ${type} of ${name}?`} verb="Retry" onConfirm={retry} onClose={onClose}>
      <p>A new operation asks for the same thing. It plans afresh, so it does only what is left to do.</p>
    </Dialog>
  );
}

/** The API acts on a cluster's current operation, which need not be the one on a page that was left open. */
async function assertStill(
  role: 'operation' | 'lastOperation',
  { id, cluster: name }: Operation,
): Promise<void> {
  const cluster = await call('getCluster', { name });
  if (cluster[role] !== id)
    throw new Error(`This is no longer the current operation of ${name}, so nothing was done.`);
}
