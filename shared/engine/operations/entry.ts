/** The first task of every machine. Its input is a ticket from Slipway, or whatever a person pasted. */
import * as z from 'zod';
import { shorten, SlipwayError } from '../../model/errors.ts';
import { nameSchema } from '../../model/fields.ts';
import { isRecord } from '../../model/json.ts';
import { type Kinds } from '../../model/kind.ts';
import { parseManifest } from '../../model/manifest.ts';
import type { Machine } from '../../model/phases.ts';
import { parse } from '../../model/validation.ts';
import { isLocked } from '../../store/records.ts';
import { submit, type Submission } from './submit.ts';
import { REJECTED, ticketSchema, type Control, type Result, type Ticket } from './control.ts';
import { flushCluster } from '../events.ts';
import { honours } from './lease.ts';
import type { Runtime } from '../runtime.ts';

export interface Entry {
  readonly machine: Machine;
  readonly input?: unknown;
  readonly executionName: string;
  readonly startedAt: string;
}

const resumeSchema = z.strictObject({ resume: ticketSchema });
const flaggedSchema = z.strictObject({
  manifest: z.unknown(),
  replace: z.boolean().optional(),
  retry: z.boolean().optional(),
});

/** A Fail state's cause holds 32,768 characters. */
const CAUSE_LIMIT = 30_000;

export async function enterMachine(
  runtime: Runtime,
  entry: Entry,
): Promise<Control | (Result & { next: 'halt' })> {
  try {
    const ticket =
      isRecord(entry.input) && 'resume' in entry.input
        ? parse(resumeSchema, entry.input, 'The input').resume
        : await admit(runtime, entry);
    const record = await runtime.store.clusters.get(ticket.cluster);
    if (honours(record, ticket)) await flushCluster(runtime, record);
    return { ...ticket, next: 'continue', waitSeconds: 0, waits: 0 };
  } catch (error) {
    if (!(error instanceof SlipwayError)) throw error;
    return { next: 'halt', status: REJECTED, error: shorten(error.message, CAUSE_LIMIT) };
  }
}

async function admit(runtime: Runtime, { machine, input, executionName, startedAt }: Entry): Promise<Ticket> {
  const { id, cluster } = await submit(runtime, {
    ...(await readInput(runtime.kinds, machine, input)),
    requestedBy: `execution:${machine}:${executionName}`,
    // This task may be retried after it has taken the lock.
    idempotencyKey: [machine, executionName, startedAt].join(),
    execution: { machine, name: executionName },
  });
  const record = await runtime.store.clusters.get(cluster);
  const isOurs = isLocked(record) && record.open.id === id && record.open.execution === executionName;
  // No epoch is ever 0, so an execution that has been taken over gets a ticket that can write nothing.
  return { cluster, operation: id, epoch: isOurs ? record.epoch : 0 };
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
