import { expect } from 'vitest';
import { parse } from 'yaml';
import type { K0sLab } from './k0s-lab.ts';
import { processIds, versionsOn } from './k0s-site.ts';
import { eventually } from './lab-host.ts';
import type { Workstation } from './workstation.ts';

const NOTHING = 'no cluster state altering actions';

/** What a dry run of k0sctl says that it would do. */
export async function k0sctlWouldDo(user: Workstation, cluster: object) {
  const { stdout } = await user.k0sctl('apply', '--dry-run', '-c', user.write('dry-run.yaml', cluster));
  const actions = stdout.split('\n').filter((line) => line.startsWith('dry-run:'));
  expect(actions.length, stdout).toBeGreaterThan(0);
  return actions.some((line) => line.includes(NOTHING))
    ? []
    : stdout.slice(stdout.indexOf('\ndry-run:')).trim().split('\n');
}

/** k0sctl creates the cluster, Slipway imports and upgrades it, and its export is returned. */
export async function roundTrip(site: K0sLab, user: Workstation, cluster: any, k0sctlRuns = 1) {
  const hosts = Object.values(site.hosts).filter(({ address }) =>
    cluster.spec.hosts.some(({ ssh }) => ssh.address === address),
  );
  const file = user.write('k0sctl.yaml', cluster);
  const apply = () => user.k0sctl('apply', '-c', file);
  await apply();
  // k0sctl fails if a worker gives no status yet, or if the controller that it has just restarted is not back.
  for (let run = 1; run < k0sctlRuns; run += 1) await eventually(apply);
  const before = await processIds(hosts);

  const from = ['--from', file, '--connection', 'lab'];
  const [plan] = JSON.parse((await user.slipway('import', ...from, '--dry-run', '-o', 'json')).stdout);
  expect(plan.changes).toEqual([]);
  await user.slipway('import', ...from, '--yes');
  const manifest = parse((await user.slipway('convert', file, '--connection', 'lab')).stdout);
  await user.slipway('apply', '--yes', '-f', user.write('manifest.yaml', manifest));
  expect(await processIds(hosts)).toEqual(before);

  manifest.spec.version = site.builds.newer!.version;
  await user.slipway('apply', '--yes', '-f', user.write('manifest.yaml', manifest));
  expect(await versionsOn(hosts)).toEqual([manifest.spec.version]);
  return {
    name: manifest.name as string,
    exported: parse((await user.slipway('export', manifest.name)).stdout),
  };
}
