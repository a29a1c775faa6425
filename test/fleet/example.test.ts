import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse, parseDocument } from 'yaml';
import { PATHS } from '../../infra/paths.ts';
import { blocksIn, useShell } from '../support/documented.ts';

const { folder, read, shell } = useShell(60, { gh: 'cat > comment' });
const { jobs } = parse(blocksIn('docs/pull-requests.md', 'yaml')[0]);
const CI = { SLIPWAY_USER: 'ci', NUMBER: '1', GITHUB_ACTOR: 'alice', GITHUB_SHA: 'abc1234' };

const outcomeOf = (running: Promise<any>) =>
  running.then((result) => ({ code: 0, ...result })).catch((error) => error);
const run = (script: string, user = 'operator') => outcomeOf(shell(script, { SLIPWAY_USER: user }));
const json = async (command: string) => JSON.parse((await run(`slipway ${command} -o json`)).stdout);

function job(name: string, team?: string) {
  const script = jobs[name].steps
    .flatMap((step) => (step.run?.includes('slipway') ? step.run : []))
    .join('\n');
  return outcomeOf(
    shell(team ? script.replace('clusters/', `clusters/ --selector team=${team}`) : script, CI),
  );
}

function edit(file: string, path: string, value: unknown) {
  const document = parseDocument(read(`clusters/${file}.yaml`));
  document.setIn(path.split('.'), value);
  folder.write(`clusters/${file}.yaml`, String(document));
}
const upgrade = (file: string) => edit(file, 'spec.config.kubernetes_version', '1.30');
const fleet = async () =>
  Object.fromEntries((await json('get')).map(({ name, status, version }) => [name, `${status} ${version}`]));

test('the example fleet goes through pull requests and a staged upgrade, past a cluster that waits and one that was rolled back', async () => {
  cpSync(join(PATHS.examples, 'fleet', 'clusters'), folder.path('clusters'), { recursive: true });
  // The window must be shut on whatever day this runs.
  edit('base/prod', 'lifecycle.maintenance_window.start', `0 2 * * ${(new Date().getUTCDay() + 3) % 7}`);

  expect((await job('plan')).code).toBe(0);
  expect(read('comment')).toContain('6 clusters: 6 to create.');
  expect((await job('apply')).code).toBe(0);

  // The search team upgrades staging, which fails, and production, which waits.
  await run('slipway sandbox fault tanzu-aks fail-upgrade');
  for (const file of ['search/staging', 'search/prod']) upgrade(file);
  const merged = await job('apply');
  expect([merged.code, merged.stdout]).toEqual([
    1,
    expect.stringMatching(/search-staging: upgrade was rolled back/),
  ]);
  expect((await run('slipway approve search-prod --yes', 'alice')).stderr).toContain(
    'someone else has to approve',
  );
  expect((await run('slipway approve search-prod --yes', 'bob')).code).toBe(3);
  const [waiting] = await json('history search-prod');

  // The retail team's next pull request sees both, and is held up by neither.
  edit('retail/dev', 'labels.owner', 'checkout');
  expect((await job('plan')).code).toBe(1);
  expect(read('comment')).toMatch(/6 clusters: 1 to update, 3 unchanged, 1 already waiting, 1 refused\./);
  expect((await job('plan', 'retail')).code).toBe(0);
  expect((await job('apply')).stdout).toMatch(
    /retail-dev: update succeeded[^]*search-prod: upgrade is waiting/,
  );
  expect((await job('apply', 'retail')).code).toBe(0);

  // Its staged upgrade, with the commands of the example's README.
  for (const env of ['dev', 'staging', 'prod']) upgrade(`retail/${env}`);
  const [, rollOut, atProduction] = blocksIn('examples/fleet/README.md', 'sh');
  const [approve, plan, hurry, audit] = atProduction.replaceAll(/ +#.*/g, '').trim().split('\n');
  const rollout = await run(`${rollOut.trim()} --yes`);
  expect(rollout.stderr).toMatch(
    /in dev\)[^]*retail-dev[^]*in staging\)[^]*retail-staging[^]*in prod\)[^]*retail-prod/,
  );
  expect([rollout.code, rollout.stdout]).toEqual([3, expect.stringContaining('slipway approve retail-prod')]);
  expect((await run(`${approve} --yes`)).code).toBe(3);
  expect(await run(plan)).toMatchObject({ code: 0, stdout: expect.stringContaining('2 already waiting') });
  expect((await run(`${hurry} --yes`)).stdout).toContain('retail-prod: upgrade succeeded');
  const [{ id }] = await json('rollout list');
  expect((await run(`slipway rollout watch ${id}`)).code).toBe(0);

  expect(await fleet()).toEqual({
    'retail-dev': 'ready 1.30',
    'retail-staging': 'ready 1.30',
    'retail-prod': 'ready 1.30',
    'search-dev': 'ready 1.29',
    'search-staging': 'ready 1.29',
    'search-prod': 'waiting 1.29',
  });
  expect(await json('history search-prod')).toMatchObject([
    {
      id: waiting.id,
      requestedBy: 'local:ci',
      onBehalfOf: 'alice',
      approvedBy: 'local:bob',
      waiting: { for: 'window' },
    },
    { type: 'create', message: expect.stringContaining('abc1234') },
  ]);
  expect((await run(audit)).stdout).toMatch(
    /upgrade +retail-prod +succeeded.*local:reviewer +--now; "Kubernetes 1.30"/,
  );
});
