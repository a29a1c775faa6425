import * as z from 'zod';
import { pending, SlipwayError, type Action, type Wanted } from '../../../sdk/core.ts';
import { castai, clusterId } from '../api/castai.ts';
import { accepted } from '../api/rest.ts';
import { atOnce, ensuring, noGoal } from '../ensuring.ts';
import { DEFAULT_TEMPLATE } from '../spec/node-template.ts';
import type { CastaiAks, Session } from '../types.ts';
import { itemsOf, type CollectionField, type Entry, type NamedItem } from './collection.ts';
import { COLLECTIONS, entryNamed, listEntries, ownNames, readEntries, writeOf } from './facts.ts';
import { configurationId, nodeConfigurations, wantedDefault } from './node-configurations.ts';

const entryGoal = z.object({
  field: z.enum(['node_configurations', 'node_templates', 'workload_scaling_policies']),
  name: z.string(),
});
type EntryGoal = z.infer<typeof entryGoal>;

/** An entry that somebody else made is not overwritten, unless CAST AI made it for that purpose. */
export function assertMayWrite(wanted: Wanted<CastaiAks>, field: CollectionField, live: Entry): void {
  // The stored spec counts too, as an earlier release may have remembered a name wrongly.
  const ours = [...ownNames(wanted, field), ...itemsOf(wanted.previous, field).map(({ name }) => name)];
  if (field !== 'workload_scaling_policies' || live.isDefault || ours.includes(live.name)) return;
  throw new SlipwayError(
    'refused',
    `CAST AI already has a scaling policy named "${live.name}" that Slipway did not make. Choose another name, or delete it.`,
  );
}

export const putEntry: Action<CastaiAks, EntryGoal> = ensuring({
  goal: entryGoal,
  async isMet(context, goal, hasSent) {
    const { field, name } = goal;
    const entries = await readEntries(context);
    // Once the write is through, a value that is still there is CAST AI's own default, and no leftover.
    const specs = { spec: context.spec, previous: hasSent ? undefined : context.previous };
    const isEqual =
      entryNamed(entries, field, name) &&
      writeOf(field, itemNamed(context, goal), specs, entries).changes.length === 0;
    return isEqual === true && ownNames(context, field).includes(name);
  },
  async send(context, goal) {
    const { field, name } = goal;
    const collection = COLLECTIONS[field];
    const entries = await readEntries(context);
    const live = entryNamed(entries, field, name);
    if (live) assertMayWrite(context, field, live);
    else if (field === 'node_templates' && name === DEFAULT_TEMPLATE)
      return pending(`CAST AI has not made ${name} yet.`);

    await setOwnNames(context, field, [...new Set([...ownNames(context, field), name])]);
    const route = collection.route(clusterId(context));
    const body = {
      ...writeOf(field, itemNamed(context, goal), context, entries).body,
      ...(!live || collection.updateHasName ? { name } : {}),
    };
    const request = live
      ? { method: collection.updateMethod, path: [...route, live.id] }
      : ({ method: 'POST', path: route } as const);
    await context.send(() => castai(context, { ...request, body }, accepted));
    return undefined;
  },
  // The workload autoscaler may be yet to report in, or a list to show what a lost request made.
  passing: ({ status }) => [404, 409, 412].includes(status),
});

/** One that CAST AI will not delete is only let go of. */
export const removeEntry = atOnce(entryGoal, async (context, { field, name }) => {
  const collection = COLLECTIONS[field];
  const live = (await listEntries(context, collection)).find((entry) => entry.name === name);
  if (live && !live.isPermanent) {
    const path = [...collection.route(clusterId(context)), live.id];
    await context.send(() => castai(context, { method: 'DELETE', path }, accepted));
  }
  await setOwnNames(
    context,
    field,
    ownNames(context, field).filter((other) => other !== name),
  );
});

export const setDefaultConfiguration = ensuring({
  goal: noGoal,
  isMet: async (context) => (await defaultToBe(context)).isDefault,
  async send(context) {
    const path = [
      ...nodeConfigurations.route(clusterId(context)),
      (await defaultToBe(context)).id,
      'default',
    ];
    await context.send(() => castai(context, { method: 'POST', path }, accepted));
  },
});

async function defaultToBe(session: Session): Promise<Entry> {
  const live = await listEntries(session, COLLECTIONS.node_configurations);
  const wanted = configurationId(wantedDefault(session.spec) ?? '', session.spec, live);
  const entry = live.find(({ id }) => id === wanted);
  if (!entry)
    throw new SlipwayError('refused', `The cluster has no node configuration ${wanted} to make the default.`);
  return entry;
}

function itemNamed({ spec }: Session, { field, name }: EntryGoal): NamedItem {
  const item = itemsOf(spec, field).find((candidate) => candidate.name === name);
  if (!item) throw new SlipwayError('internal', `The spec has no "${name}" in ${field}.`);
  return item;
}

function setOwnNames(session: Session, field: CollectionField, names: string[]): Promise<void> {
  return session.saveState({ entries: { ...session.state.entries, [field]: names } });
}
