import { expect, test } from 'vitest';
import { castaiState } from './fixtures/castai-aks.ts';
import { hopsworksState } from './fixtures/hopsworks.ts';
import { oceanResource } from './fixtures/ocean-ecs.ts';
import { shownStateOf, stateOf } from './fixtures/state.ts';
import { converter } from './support.ts';

const run = converter();
const withTimeouts = (body: string, more = '') =>
  run({ 'main.tf': oceanResource(`timeouts {\n${body}\n}\n${more}`) });

test('timeouts become deadlines, and an upgrade has that of an update', async () => {
  const { manifests, warnings, problems } = await withTimeouts(
    'create = "1h30m"\nupdate = "1.1h"\ndelete = "1500ms"\nread = "5m"',
    'lifecycle { prevent_destroy = true }',
  );
  expect(manifests[0].lifecycle).toEqual({
    deletion_protection: true,
    deadlines: { create: '1h30m', update: '3960s', upgrade: '3960s', delete: '2s' },
  });
  expect([warnings, problems]).toEqual([[expect.stringContaining('timeouts.read: has no equivalent')], []]);
});

test('default stands for those that are not given', async () => {
  const { manifests } = await withTimeouts('default = "20m"\ncreate = "2h"');
  expect(manifests[0].lifecycle.deadlines).toEqual({
    create: '2h',
    update: '20m',
    upgrade: '20m',
    delete: '20m',
  });
});

test.each([stateOf, shownStateOf])('state has null for those that nobody set: %#', async (form) => {
  const none = { create: null, read: null, update: null, delete: null };
  const convert = (timeouts) => run({ state: form(hopsworksState('c-1', { timeouts })) });
  const { manifests, warnings } = await convert({ ...none, create: '90m' });
  expect([manifests[0].lifecycle, warnings]).toEqual([{ deadlines: { create: '90m' } }, []]);
  expect((await convert(none)).manifests[0]).not.toHaveProperty('lifecycle');
});

test('one that is not known, or is no duration, is a gap', async () => {
  const { problems } = await withTimeouts('create = data.ssm.wait.value\nupdate = "soon"\ndelete = "0s"');
  expect(problems.toSorted()).toEqual([
    expect.stringContaining('timeouts.delete: must be a duration above zero'),
    expect.stringContaining('timeouts.update: must be a duration above zero'),
    expect.stringMatching(/^main.tf:9 \S+ timeouts.create: depends on data.ssm.wait.value/),
  ]);
});

test('the timeout of one resource among several comes with a warning, as it will limit them all', async () => {
  const resources = castaiState();
  resources[0].attributes.timeouts = { create: '10m', update: null, delete: null };
  const { manifests, warnings } = await run({ state: stateOf(...resources) });
  expect(manifests[0].lifecycle).toEqual({ deadlines: { create: '10m' } });
  expect(warnings).toEqual([expect.stringContaining('check that they are long enough')]);
});
