/** One action on one cluster, through the same calls that the API makes. */
import type { ActionOf, ClusterAction } from '../../model/action.ts';
import { invalidInput } from '../../model/errors.ts';
import { flagsFromQuery } from '../../model/flags.ts';
import { parseManifest, type Manifest } from '../../model/manifest.ts';
import type { Operation } from '../../model/operation.ts';
import type { Request } from '../../store/records.ts';
import { approve } from '../operations/approve.ts';
import { cancel } from '../operations/cancel.ts';
import { reject } from '../operations/reject.ts';
import { findOperation } from '../operations/report.ts';
import { retry } from '../operations/retry.ts';
import { operationIdFor, submit, type Caller, type Submission } from '../operations/submit.ts';
import { storedWithChange } from '../rollouts/patch.ts';
import type { Runtime } from '../runtime.ts';

type Asker = Caller & Pick<Submission, 'execution' | 'planned'>;

/** `open` is the operation that a cancel, an approval or a rejection is for. */
export async function perform(
  runtime: Runtime,
  action: ClusterAction,
  asker: Asker,
  open?: string,
): Promise<Operation> {
  const { name: cluster = '' } = action;
  const flags = flagsFromQuery(runtime.kinds, action);
  const ask = (request: Request, more?: Partial<Submission>): Promise<Operation> =>
    submit(runtime, { ...asker, cluster, request, flags, ...more });

  switch (action.action) {
    case 'apply':
    case 'upgrade': {
      const { replace, digest, manifest } = action.action === 'apply' ? action : NOT_GIVEN;
      const request = { verb: 'apply', replace, retry: action.retry, digest } as const;
      if (manifest) return ask(request, await given(runtime, action.name, manifest));
      // The stored manifest may have changed since the first delivery, which would make this a different request.
      const earlier = await findOperation(runtime, operationIdFor(cluster, asker.idempotencyKey));
      const version = action.action === 'upgrade' ? action.version : undefined;
      return (
        earlier ?? ask({ ...request, mustExist: true }, await storedWithChange(runtime, cluster, { version }))
      );
    }
    case 'import':
      return ask({ verb: 'import', vendorId: action.id }, await given(runtime, action.name, action.manifest));
    case 'restore':
      return ask({ verb: 'restore', subject: action.backup });
    case 'rotate':
      return ask({ verb: 'rotate', subject: action.only });
    case 'retry':
      return retry(runtime, cluster, asker, flags, action.operation);
    case 'cancel':
      return cancel(runtime, cluster, asker, open);
    case 'approve':
      return approve(runtime, cluster, action.digest, asker, open);
    case 'reject':
      return reject(runtime, cluster, action.digest, asker, open);
    default:
      return ask({ verb: action.action });
  }
}

const NOT_GIVEN: Partial<ActionOf<'apply'>> = {};

async function given(
  { kinds }: Runtime,
  name: string | undefined,
  document: object,
): Promise<{ cluster: string; manifest: Manifest }> {
  const manifest = await parseManifest({ name, ...document }, kinds);
  if ((name ?? manifest.name) === manifest.name) return { cluster: manifest.name, manifest };
  throw invalidInput('The manifest', [{ path: ['name'], message: `must be "${name}", as in the action` }]);
}
