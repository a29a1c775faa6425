/** The first Task of an operation's machine. */
import * as z from 'zod';
import { nameSchema } from '../../model/fields.ts';
import { isRecord } from '../../model/json.ts';
import type { Kinds } from '../../model/kind.ts';
import { parseManifest } from '../../model/manifest.ts';
import type { Machine } from '../../model/phases.ts';
import { parse } from '../../model/validation.ts';
import { enter, VOID_EPOCH, type Entry } from '../executions/control.ts';
import type { Runtime } from '../runtime.ts';
import { submit, type Submission } from './submit.ts';
import { ticketSchema } from './ticket.ts';

const flaggedSchema = z.strictObject({
  manifest: z.unknown(),
  replace: z.boolean().optional(),
  retry: z.boolean().optional(),
});

export function enterOperation(runtime: Runtime, machine: Machine, entry: Entry): Promise<object> {
  const { input, executionName, startedAt } = entry;
  return enter(entry, ticketSchema, async () => {
    const { id, cluster } = await submit(runtime, {
      ...(await readInput(runtime.kinds, machine, input)),
      requestedBy: `execution:${machine}:${executionName}`,
      // This Task may be retried after it has taken the lock.
      idempotencyKey: [machine, executionName, startedAt].join(),
      execution: { machine, name: executionName },
    });
    const record = await runtime.store.clusters.get(cluster);
    const isOurs = record?.open?.id === id && record.open.execution === executionName;
    return { cluster, operation: id, epoch: isOurs ? record.epoch : VOID_EPOCH };
  });
}

async function readInput(
  kinds: Kinds,
  machine: Machine,
  input: unknown,
): Promise<Pick<Submission, 'cluster' | 'request' | 'manifest'>> {
  if (machine === 'delete') {
    const { name } =
      isRecord(input) && 'spec' in input
        ? await parseManifest(input, kinds)
        : parse(z.strictObject({ name: nameSchema }), input, 'The input');
    return { cluster: name, request: { verb: 'delete' } };
  }
  const { manifest: document, ...flags } =
    isRecord(input) && 'manifest' in input ? parse(flaggedSchema, input, 'The input') : { manifest: input };
  const manifest = await parseManifest(document, kinds);
  return { cluster: manifest.name, request: { verb: 'apply', ...flags }, manifest };
}
