import * as z from 'zod';
import { done, pending, SlipwayError } from '../../../sdk/core.ts';
import { missing } from '../../../sdk/ensure.ts';
import { hasStatus } from '../../../sdk/rejections.ts';
import { castai, clusterId } from '../api/castai.ts';
import { ensure, immediate } from '../ensure.ts';
import { DEFAULT_TEMPLATE } from '../spec/node-template.ts';
import type { Desired, Session } from '../types.ts';
import { COLLECTION_FIELDS, itemsOf, type CollectionField, type Entry } from './collection.ts';
import { COLLECTIONS, entryNamed, listEntries, ownNames, readEntries, writeOf } from './facts.ts';
import { configurationId, nodeConfigurations, wantedDefault } from './node-configurations.ts';

const entryGoal = z.object({ field: z.enum(COLLECTION_FIELDS), name: z.string() });

/** An entry that somebody else made is not overwritten, unless CAST AI made it for that purpose. */
export function assertMayWrite(wanted: Desired, field: CollectionField, live: Entry): void {
  // The stored spec counts too, as an earlier release may have saved a name wrongly.
  const ours = [...ownNames(wanted, field), ...itemsOf(wanted.previous, field).map(({ name }) => name)];
  if (field !== 'workload_scaling_policies' || live.isDefault || ours.includes(live.name)) return;
  throw new SlipwayError(
    'refused',
    `CAST AI already has a scaling policy named "${live.name}" that Slipway did not make. Choose another name, or delete it.`,
  );
}

export const putEntry = ensure({
  goal: entryGoal,
  async poll(context, { field, name }, { hasStarted }) {
    const entries = await readEntries(context);
    // After the write, a value that is still there is CAST AI's own default, and not left from the previous spec.
    const specs = { spec: context.spec, previous: hasStarted ? undefined : context.previous };
    const isEqual =
      entryNamed(entries, field, name) && writeOf(field, name, specs, entries).changes.length === 0;
    if (isEqual && ownNames(context, field).includes(name)) return done;
    return missing(`${COLLECTIONS[field].noun} ${name}`, entries);
  },
  async send(context, { field, name }, entries) {
    const collection = COLLECTIONS[field];
    const live = entryNamed(entries, field, name);
    if (live) assertMayWrite(context, field, live);
    else if (field === 'node_templates' && name === DEFAULT_TEMPLATE)
      return pending(`CAST AI has not made ${name} yet.`);

    await setOwnNames(context, field, [...new Set([...ownNames(context, field), name])]);
    const route = collection.route(clusterId(context));
    const body = {
      ...writeOf(field, name, context, entries).body,
      ...(!live || collection.updateHasName ? { name } : {}),
    };
    const [method, path] = live ? [collection.updateMethod, [...route, live.id]] : ['POST' as const, route];
    return context.send(() => castai(context).write(method, path, body));
  },
  // The workload autoscaler may not have reported in yet, or a list may not yet show what a lost request made.
  retryOn: (error) => hasStatus(error, 404, 409, 412),
});

/** An entry that CAST AI will not delete only stops being Slipway's. */
export const removeEntry = immediate({ goal: entryGoal }, async (context, { field, name }) => {
  const collection = COLLECTIONS[field];
  const live = (await listEntries(context, collection)).find((entry) => entry.name === name);
  if (live && !live.isPermanent) {
    const path = [...collection.route(clusterId(context)), live.id];
    await context.send(() => castai(context).write('DELETE', path));
  }
  const others = ownNames(context, field).filter((other) => other !== name);
  await setOwnNames(context, field, others);
});

export const setDefaultConfiguration = ensure({
  async poll(context) {
    const live = await listEntries(context, COLLECTIONS.node_configurations);
    const wanted = configurationId(wantedDefault(context.spec) ?? '', context.spec, live);
    const entry = live.find(({ id }) => id === wanted);
    if (entry) return entry.isDefault ? done : missing('the new default', wanted);
    throw new SlipwayError('refused', `The cluster has no node configuration ${wanted} to make the default.`);
  },
  send(context, _goal, id) {
    const path = [...nodeConfigurations.route(clusterId(context)), id, 'default'];
    return context.send(() => castai(context).write('POST', path));
  },
});

function setOwnNames(session: Session, field: CollectionField, names: string[]): Promise<void> {
  return session.saveState({ entries: { ...session.state.entries, [field]: names } });
}
