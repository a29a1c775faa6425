import type { Driver, DriverTypes, Upgrades } from '../../model/driver.ts';

const NO_UPGRADES: Upgrades<DriverTypes> = {
  specAfter: (previous) => previous,
  planRollback: () => ({ impossible: 'This kind has no rollback.' }),
};

export function upgradesOf(driver: Driver): Upgrades<DriverTypes> {
  return driver.upgrade ?? NO_UPGRADES;
}
