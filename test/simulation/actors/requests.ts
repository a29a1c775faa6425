/** All that a person may ask of Slipway. Many of these ought to be refused. */
import type { Cluster } from '../../../shared/model/cluster.ts';
import type { Operation } from '../../../shared/model/operation.ts';
import type { RolloutSummary } from '../../../shared/model/rollout.ts';
import { versionAfter, type Shape } from '../world/kinds.ts';
import type { ClusterFiles, Tampering } from './manifests.ts';
import type { Person } from './person.ts';

/** What the person saw a moment ago. */
export interface Situation {
  readonly person: Person;
  readonly files: ClusterFiles;
  readonly cluster?: Cluster;
  readonly operation?: Operation;
}

export const REQUESTS = {
  apply: (situation) => apply('apply', situation, {}),
  import({ person, files }) {
    const { version = files.shape.version } = files.account.noteTruth();
    const path = `clusters/${files.name}/import?id=${files.name}`;
    return person.ask('import', 'POST', path, files.manifest({ version }));
  },
  resize: (situation) => apply('resize', situation, { size: situation.person.chance.between(1, 3) }),
  trim: (situation) => apply('trim', situation, { size: 1, isTrimmed: !situation.files.shape.isTrimmed }),
  upgrade(situation) {
    const tampering = situation.person.chance.weighted<Tampering>({ none: 6, drop: 1, weaken: 1 });
    return apply('upgrade', situation, { version: nextVersion(situation) }, tampering);
  },
  protect(situation) {
    situation.files.lifecycle.deletion_protection = !situation.files.lifecycle.deletion_protection;
    return apply('protect', situation, {});
  },
  delete: ({ person, files }) => person.ask('delete', 'DELETE', `clusters/${files.name}`),
  cancel: (situation) => post('cancel', situation),
  retry: (situation) => post('retry', situation, queryOf({ waive: waiversOf(situation)?.join() })),
  rollback: (situation) => post('rollback', situation),
  drift: (situation) => post('drift', situation),
  approve: (situation) => post('approve', situation, `?digest=${situation.operation?.waiting?.digest}`),
  reject: (situation) => post('reject', situation, '?message=No'),
  /** Asks again for the change that is waiting, sometimes in a hurry. */
  async repeat({ person, operation }) {
    const first = person.world.history.requests.find(({ body }) => body?.id === operation?.id);
    if (!first || !['PUT', 'DELETE'].includes(first.method)) return;
    const query = queryOf({ now: person.chance.happens(0.6) });
    await person.ask('repeat', first.method, first.path.replace(/\?.*|$/, query), first.document);
  },
  supersede: ({ person, files, cluster }) =>
    person.ask(
      'supersede',
      'PUT',
      `clusters/${files.name}?supersede=true`,
      files.manifest({
        version: versionOf({ person, files, cluster }, 0),
        size: person.chance.between(1, 3),
      }),
    ),
  /** A stop, a start or a rotation, as the kind has them. */
  task(situation) {
    const { chance, world } = situation.person;
    return post(chance.pick(world.profile.verbs) ?? 'drift', situation);
  },
  rollout,
  rotateSecret({ person, files }) {
    const secret = { name: person.chance.pick(['TOKEN', 'UNUSED']), value: newSecret(person) };
    return person.ask('rotate a secret', 'POST', `connections/${files.name}/secrets`, secret);
  },
  /** Sets someone else's connection by mistake. Unless that is refused, the right one is put back at once. */
  async mixUpConnections({ person, files }) {
    const { stranger, scheduler } = person.world;
    const wrong = connectionOf(person, stranger.connection);
    const { status } = await person.ask('wrong connection', 'PUT', `connections/${files.name}`, wrong);
    if (status >= 400 && status < 500) return;
    while ((await connect(person, files)).status !== 200) await scheduler.sleep(5);
  },
} satisfies Record<string, (situation: Situation) => Promise<unknown>>;

export function connect(person: Person, { name, account }: ClusterFiles) {
  const connection = connectionOf(person, {
    ...account.connection,
    check_targets: [account.application.url],
  });
  return person.ask('set a connection', 'PUT', `connections/${name}?force=true`, connection);
}

function connectionOf(person: Person, connection: object) {
  return { ...connection, secrets: { TOKEN: newSecret(person), UNUSED: person.world.profile.identity } };
}

function newSecret({ chance, world }: Person) {
  const secret = `hush-${chance.bytes(8).toString('hex')}`;
  world.history.secrets.add(secret);
  return secret;
}

function post(verb: string, { person, files }: Situation, query = '') {
  return person.ask(verb, 'POST', `clusters/${files.name}/${verb}${query}`);
}

function versionOf({ person, cluster }: Situation, steps: number) {
  return versionAfter(person.world.profile, cluster?.runningVersion ?? cluster?.version, steps);
}

function nextVersion(situation: Situation) {
  return versionOf(situation, situation.person.chance.pick([1, 1, 1, 2, 2, 3]));
}

function waiversOf({ person: { chance } }: Situation) {
  if (!chance.happens(0.2)) return undefined;
  return chance.pick([['shop'], ['errors'], ['shop', 'errors'], ['shop', 'shop@stored']]);
}

function queryOf(values: Record<string, string | boolean | undefined>) {
  const pairs = Object.entries(values).flatMap(([name, value]) => (value ? `${name}=${value}` : []));
  return pairs.length > 0 ? `?${pairs.join('&')}` : '';
}

function apply(intent: string, situation: Situation, edit: Partial<Shape>, tampering?: Tampering) {
  const { person, files } = situation;
  const flags = person.chance.pick([{}, {}, { retry: true }, { retry: true, now: true }]);
  const query = queryOf({ ...flags, waive: waiversOf(situation)?.join() });
  const manifest = files.manifest({ version: versionOf(situation, 0), ...edit }, tampering);
  return person.ask(intent, 'PUT', `clusters/${files.name}${query}`, manifest);
}

/** Starts a rollout, unless there is one to cancel or to resume. Some people think better of it at once. */
async function rollout(situation: Situation) {
  const { person } = situation;
  const { chance, world } = person;
  const cancel = (id: string) => person.ask('cancel a rollout', 'POST', `rollouts/${id}/cancel`);
  const newest: RolloutSummary | undefined = (await person.read('rollouts?limit=1'))?.items[0];
  if (newest?.status === 'running')
    return world.isReleaseDay && chance.happens(0.8) ? undefined : cancel(newest.id);
  if (newest && newest.status !== 'succeeded' && chance.happens(0.3))
    return person.ask('resume a rollout', 'POST', `rollouts/${newest.id}/resume`);

  const set = { [world.profile.versionPath]: nextVersion(situation) };
  const request = {
    selector: 'fleet=all',
    set,
    soak: chance.pick(['1m', '4m']),
    waive: waiversOf(situation),
  };
  const started = await person.ask('rollout', 'POST', 'rollouts', request);
  if (started.status !== 202 || chance.happens(world.isReleaseDay ? 0.9 : 0.6)) return started;
  await world.scheduler.duringCall(/^vendor/, 1, 60);
  return cancel(started.body.id);
}
