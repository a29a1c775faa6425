/**
 * Objects that a client wrote through a removed API. They are listed through its successor: the server converts
 * them to any version, and a request for the old one would itself count as a use.
 */
import * as z from 'zod';
import type { KubernetesApi } from '../../../model/kubernetes.ts';
import { isoTime } from '../../../model/clock.ts';
import { jsonOf } from '../../../sdk/http.ts';
import { KubernetesRefusal, listAll } from '../../../sdk/kubernetes/reading.ts';
import { maybeList, maybeText } from '../../../sdk/response-fields.ts';
import { identitySchema, instantSchema } from '../fields.ts';
import { groupBy, someOf, type Problem, type Scan } from '../rule.ts';
import { removedBy, replacementOf, type RemovedApi } from './apis.ts';
import { titleOf } from './documents.ts';

const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';
/** Reviews are never stored, and events are many and expire within hours. */
const UNLISTED_KINDS = ['SelfSubjectReview', 'Event'];
/** Parts of Kubernetes, which are upgraded with it. */
const OWN_MANAGER = /^(api-priority-and-fairness-|kube-(apiserver|controller-manager|scheduler)$)/;

const entrySchema = z.object({ manager: maybeText, apiVersion: maybeText, time: instantSchema });
type Entry = z.infer<typeof entrySchema>;

const objectSchema = z.object({
  metadata: identitySchema.extend({
    annotations: z.object({ [LAST_APPLIED]: maybeText }).nullish(),
    managedFields: maybeList(entrySchema),
  }),
});
const appliedSchema = z.object({ apiVersion: z.string() });

export async function findRemovedApisInObjects(scan: Scan): Promise<Problem[]> {
  const listable = removedBy(scan).filter(
    ({ successor, kind }) => successor && !UNLISTED_KINDS.includes(kind),
  );
  const byPath = groupBy(listable, ({ successor, resource }) => `apis/${successor}/${resource}`);
  const lists = [...byPath].map(([path, apis]) =>
    scan.sources.read(apis[0].resource, (api) => listProblems(api, path, apis)),
  );
  return (await Promise.all(lists)).flatMap((problems) => problems ?? []);
}

async function listProblems(
  api: KubernetesApi,
  path: string,
  apis: readonly RemovedApi[],
): Promise<Problem[]> {
  const item = objectSchema.transform(({ metadata }) => problemsOf(metadata, apis));
  try {
    return (await listAll(api, { path: path.split('/'), form: 'metadata' }, item)).flat();
  } catch (error) {
    // The successor is newer than this server.
    if (error instanceof KubernetesRefusal && error.isNotServed) return [];
    throw error;
  }
}

function problemsOf(
  metadata: z.infer<typeof objectSchema>['metadata'],
  apis: readonly RemovedApi[],
): Problem[] {
  const { namespace, name, annotations, managedFields } = metadata;
  const removed = (version: string | undefined): RemovedApi | undefined =>
    apis.find(({ apiVersion }) => apiVersion === version);
  const applied = removed(
    appliedSchema.safeParse(jsonOf({ text: annotations?.[LAST_APPLIED] ?? '' })).data?.apiVersion,
  );
  const writers = newestEntries(managedFields).filter(
    ({ manager, apiVersion }) => removed(apiVersion) && !OWN_MANAGER.test(manager),
  );
  const api = applied ?? removed(writers[0]?.apiVersion);
  if (!api) return [];

  const writes = writers.map(({ manager, time }) => (time ? `${manager} at ${isoTime(time)}` : manager));
  const traces = [
    ...(applied ? ['its last-applied annotation'] : []),
    ...(writers.length > 0 ? [`its managedFields (${someOf(writes)})`] : []),
  ];
  return [
    {
      name: ['removed-api', api.kind.toLowerCase(), namespace, name],
      severity: 'warn',
      object: titleOf({ api, namespace, name }),
      evidence: `It was written as ${api.apiVersion}, which is gone in 1.${api.removedIn}, according to ${traces.join(' and ')}. The object will survive, but whatever writes it that way will fail.`,
      advice: applied
        ? `Change its file to ${replacementOf(api)}, and run kubectl apply again, which clears this.`
        : `Change the writer to ${replacementOf(api)}. If that is done, or the writer is gone, this is only history.`,
    },
  ];
}

/** A manager's entry for an old version stays after it has moved on, so only its newest one counts. */
function newestEntries(entries: readonly Entry[]): Entry[] {
  // Times are in whole seconds. Of two in the same second, the stable version is taken to be the later.
  const rankOf = ({ time, apiVersion }: Entry): number => time + Number(!apiVersion.includes('beta'));
  return [...groupBy(entries, ({ manager }) => manager).values()].map((own) =>
    own.reduce((newest, each) => (rankOf(each) > rankOf(newest) ? each : newest)),
  );
}
