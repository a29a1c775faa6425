/** The files that people keep, and edit before they apply them. */
import type { Account } from '../world/account.ts';
import { MOST_ERRORS, TARGETS } from '../world/application.ts';
import type { Chance } from '../world/chance.ts';
import type { Profile, Shape } from '../world/kinds.ts';

export const WINDOW = { everyMinutes: 20, openMinutes: 6 };
export const DEADLINE_MINUTES = 20;

/** What someone does to the checks in one manifest, to get an upgrade through. */
export type Tampering = 'none' | 'drop' | 'weaken';

export class ClusterFiles {
  readonly name: string;
  readonly account: Account;
  readonly lifecycle: Record<string, any>;
  shape: Shape;
  readonly #profile: Profile;
  readonly #checks: Record<Tampering, object[]>;
  #revision = 0;

  constructor(account: Account, chance: Chance) {
    this.name = account.name;
    this.account = account;
    this.#profile = account.history.profile;
    this.shape = { version: this.#profile.versions[0], size: 2, isTrimmed: false };
    this.lifecycle = lifecycleOf(chance, this.#profile);
    this.#checks = checksOf(chance, account.application.url);
  }

  /** Every one differs from the last in a label, so that an apply that was undone can be told. */
  manifest(edit: Partial<Shape> = {}, tampering: Tampering = 'none') {
    this.shape = { ...this.shape, ...edit };
    return {
      kind: this.#profile.kind,
      name: this.name,
      connection: this.name,
      labels: { fleet: 'all', revision: `r${(this.#revision += 1)}` },
      lifecycle: {
        ...this.lifecycle,
        upgrade: { ...this.lifecycle.upgrade, checks: this.#checks[tampering] },
      },
      spec: this.#profile.spec(this.shape),
    };
  }
}

function checksOf(chance: Chance, url: string): Record<Tampering, object[]> {
  const count = chance.pick([0, 1, 2, 2]);
  const pace = () => ({ interval: chance.pick(['30s', '1m']), failure_limit: chance.pick([1, 2, 3, 3]) });
  const [shop, errors] = [pace(), pace()];
  const checks = (form: 'strict' | 'weak') =>
    [
      { name: 'shop', ...shop, http: { url: url + TARGETS.shop[form] } },
      { name: 'errors', ...errors, prometheus: { url, query: TARGETS.errors[form], max: MOST_ERRORS } },
    ].slice(0, count);
  return { none: checks('strict'), weaken: checks('weak'), drop: [] };
}

function lifecycleOf(chance: Chance, { verbs, versions, needsVia }: Profile) {
  const sometimes = (probability: number, policy: object) => (chance.happens(probability) ? policy : {});
  const deadlines = ['create', 'update', 'upgrade', 'rollback', 'delete', 'health'];
  return {
    deadlines: Object.fromEntries(deadlines.map((what) => [what, `${DEADLINE_MINUTES}m`])),
    drift: { mode: chance.pick(['report', 'repair']), interval: chance.pick(['5m', '10m']) },
    upgrade: { soak: chance.pick(['0s', '3m', '6m']), ...sometimes(needsVia ? 0.8 : 0, { via: versions }) },
    deletion_protection: chance.happens(0.35),
    approval: chance.happens(0.3),
    ...sometimes(0.3, {
      maintenance_window: {
        start: `*/${WINDOW.everyMinutes} * * * *`,
        duration: `${WINDOW.openMinutes}m`,
        time_zone: 'UTC',
      },
    }),
    ...sometimes(0.3, { expiry: { ttl: '40m', warn_before: '5m' } }),
    ...sometimes(verbs.includes('stop') ? 0.25 : 0, {
      sleep: { stop: '27 * * * *', start: '35 * * * *', time_zone: 'UTC' },
    }),
  };
}
