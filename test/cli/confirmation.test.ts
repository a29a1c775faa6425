/** What `cancel` and `retry` say and ask first, against a mock API. */
import { afterEach, describe, expect, test, vi } from 'vitest';
import type { Operation, StepReport } from '../../shared/model/operation.ts';
import { anOperation, mockApi } from './fixtures.ts';
import { run } from './in-process.ts';

const prompts = vi.hoisted(() => ({ confirm: vi.fn(), isCancel: () => false }));
vi.mock('@clack/prompts', () => prompts);
const terminal = vi.hoisted(() => ({ isThere: false }));
vi.mock('../../cli/terminal.ts', async (original) => ({
  ...(await original()),
  hasTerminal: () => terminal.isThere,
}));
afterEach(() => {
  terminal.isThere = false;
  prompts.confirm.mockReset();
  vi.unstubAllEnvs();
});

/** `history` may be edited while a command runs. Returns a function that lists the changes asked for. */
async function serviceWith(history: Operation[], status: Operation['status']) {
  const { url, requests } = await mockApi(({ method }) => ({
    body: method === 'GET' ? { items: history } : anOperation({ status }),
  }));
  vi.stubEnv('SLIPWAY_URL', url);
  return () => requests.filter(({ method }) => method !== 'GET').map((request) => request.url);
}

describe('cancel', () => {
  const open = (outcome, id = 'op-1') =>
    anOperation({ id, onCancel: { outcome, description: `It ends as ${outcome}.` } });

  test.each([
    ['needs-attention', true],
    ['restores-backup', true],
    ['rolls-back', false],
    ['withdraws', false],
  ])('says that it %s, and asks a person: %s', async (outcome, asks) => {
    const sent = await serviceWith([open(outcome)], 'cancelled');
    terminal.isThere = true;
    prompts.confirm.mockResolvedValue(false);
    expect(await run('cancel', 'features')).toMatchObject({
      code: asks ? 1 : 0,
      stderr: expect.stringContaining(`It ends as ${outcome}.`),
    });
    expect(sent()).toHaveLength(asks ? 0 : 1);
  });

  test('warns a script, and someone who passed --yes, without asking', async () => {
    const sent = await serviceWith([open('needs-attention')], 'needs-attention');
    expect((await run('cancel', 'features')).stderr).toContain('It ends as needs-attention.');
    terminal.isThere = true;
    expect((await run('cancel', 'features', '--yes')).stdout).toContain('needs attention');
    expect(sent()).toHaveLength(2);
    expect(prompts.confirm).not.toHaveBeenCalled();
  });

  test('asks again if the cost changed during the question, and spares a later operation', async () => {
    const history = [open('restores-backup')];
    const sent = await serviceWith(history, 'cancelled');
    terminal.isThere = true;
    for (const next of [open('needs-attention'), open('withdraws', 'op-2')])
      prompts.confirm.mockImplementationOnce(async () => Boolean((history[0] = next)));
    expect((await run('cancel', 'features')).stderr).toMatch(
      /restores-backup[^]*needs-attention[^]*nothing was cancelled/,
    );
    expect(sent()).toEqual([]);
  });

  test('reports an operation that succeeded all the same', async () => {
    await serviceWith([open('rolls-back')], 'succeeded');
    expect(await run('cancel', 'features')).toMatchObject({
      code: 1,
      stdout: expect.stringContaining('upgrade succeeded'),
      stderr: expect.stringContaining('came too late'),
    });
  });
});

describe('retry', () => {
  const step: StepReport = { title: 'Do it', phase: 'configure', status: 'skipped' };
  const ended = (type, more: Partial<Operation> = {}) =>
    anOperation({ type, status: 'cancelled', steps: [step], ...more });
  const change = (effect) => ({ changes: [{ path: 'spec.pools.web', from: 2, effect }] });
  const earlier = (type, more = {}) => ended(type, { id: 'op-0', ...more });
  const midway = { status: 'needs-attention' } as const;
  const restoring = { steps: [step, { ...step, phase: 'rollback' as const, destructive: true }] };

  test.each([
    ['a delete', [ended('delete')], 'delete features at its vendor, for good'],
    ['a forget', [ended('forget', { steps: [] })], 'forget features, leaving it'],
    ['a replace', [ended('replace')], 'replace features, destroying'],
    ['a restore', [ended('restore')], 'losing what was written since'],
    ['a destructive step', [ended('update', { steps: [{ ...step, destructive: true }] })], '(destructive)'],
    ['a deleted part', [ended('update', change('delete'))], '(destroys this part)'],
    ['a recreated part', [ended('upgrade', change('recreate'))], 'destroying a part of it'],
    ['an apply that was never planned', [ended('update', { steps: [] })], 'no plan on record'],
    [
      'a retry that was never planned',
      [ended('update', { steps: [], continues: 'op-0' }), earlier('replace')],
      'replace features',
    ],
    [
      'a rollback, if the upgrade destroys',
      [ended('rollback', midway), earlier('upgrade', { ...midway, ...change('delete') })],
      'upgrade features, destroying',
    ],
    [
      'a rollback that changed nothing',
      [ended('rollback'), earlier('upgrade', { status: 'succeeded' })],
      'roll back the last upgrade',
    ],
    ['a delete with its overrides', [ended('delete', { flags: { skipHosts: ['a'] } })], 'giving up a'],
  ])('of %s needs consent', async (_, history, question) => {
    const sent = await serviceWith(history, 'succeeded');
    expect(await run('retry', 'features')).toMatchObject({
      code: 2,
      stderr: expect.stringContaining(question),
    });
    expect(sent()).toEqual([]);
    expect((await run('retry', 'features', '--yes')).code).toBe(0);
    expect(sent()).toEqual(['/v1/clusters/features/retry?operation=op-1']);
  });

  test.each([
    ['an update in place', [ended('update', change('in-place'))]],
    ['an upgrade whose rollback restored a backup', [ended('upgrade', restoring)]],
    ['a rollback, which goes forward', [ended('rollback', restoring), earlier('upgrade', midway)]],
  ])('of %s needs none', async (_, history) => {
    const sent = await serviceWith(history, 'succeeded');
    expect((await run('retry', 'features')).code).toBe(0);
    expect(sent()).toEqual(['/v1/clusters/features/retry?operation=op-1']);
  });

  test('--restore-backup repeats a rollback, and asks as that does', async () => {
    await serviceWith([ended('rollback', midway), earlier('upgrade', midway)], 'succeeded');
    expect((await run('retry', 'features', '--restore-backup')).stderr).toMatch(
      /Pass --yes to roll back the last upgrade of features, .*loses later writes/,
    );
  });

  test('runs nothing but the operation that was agreed to', async () => {
    const history = [ended('delete', { status: 'running' })];
    const sent = await serviceWith(history, 'succeeded');
    expect((await run('retry', 'features')).stderr).toContain('has not ended');

    history[0] = ended('forget');
    terminal.isThere = true;
    prompts.confirm.mockImplementationOnce(async () => history.unshift(ended('delete', { id: 'op-2' })) > 0);
    expect((await run('retry', 'features')).stderr).toContain('no longer the newest');
    expect(sent()).toEqual([]);
  });
});
