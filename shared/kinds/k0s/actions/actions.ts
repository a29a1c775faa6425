import { stringify } from 'yaml';
import * as z from 'zod';
import { digestOf, failed, secondsOf } from '../../../sdk/core.ts';
import { documentsOf } from '../config.ts';
import { healthOf } from '../health.ts';
import { kubectl } from '../host/layout.ts';
import { MANIFESTS_ANNOTATION } from '../host/probe.ts';
import { sh } from '../host/shell.ts';
import type { Spec } from '../spec/spec.ts';
import { backup } from './backup.ts';
import { hostsGoal, initialise, join, stage } from './install.ts';
import { markNodes } from './marks.ts';
import { destroy, remove } from './remove.ts';
import { putBackData, restore } from './restore.ts';
import { changeVersion, reconfigure } from './roll.ts';
import { action } from './step-run.ts';

/** A cluster that is unhealthy before an upgrade could pass neither its gate nor that of its rollback. */
const checkHealth = action(hostsGoal, 60, async (run, goal) => {
  const { spec } = run.context;
  await run.probeMembers(goal.hosts);
  const health = healthOf(run.context, await run.view());
  if (health.status !== 'pending' || health.isBusy) return health;
  if ((await run.waited('health')) < secondsOf(spec.wait_timeout)) return health;
  return failed(
    `${health.progress} Repair that first; applying the manifest at its present version starts what is stopped.`,
  );
});

/** Salted, as the objects may hold secrets. */
export function manifestsDigest({ manifests = [] }: Spec, clusterId: string | undefined): string {
  return digestOf([clusterId, manifests.flatMap(documentsOf)]).slice(0, 32);
}

const applyManifests = action(z.object({}), 15, async (run) => {
  const { spec } = run.context;
  await run.probe([]);
  const leader = run.leader();
  const digest = manifestsDigest(spec, leader.facts.clusterId);
  const objects = (spec.manifests ?? [])
    .flatMap(documentsOf)
    .map((object) => stringify(object, { version: '1.1' }));
  // A second and a third pass take the objects whose types the first one defined.
  return run.launch(
    leader.facts.manifestsDigest === digest ? [] : [leader],
    'apply',
    ({ host }) => sh`apply() { printf %s ${objects.join('---\n')} | ${kubectl(host)} apply -f -; }
      apply || { sleep 5; apply; } || { sleep 20; apply; }
      ${kubectl(host)} annotate --overwrite namespace kube-system ${`${MANIFESTS_ANNOTATION}=${digest}`}`,
  );
});

export const actions = {
  stage,
  initialise,
  join,
  reconfigure,
  'check-health': checkHealth,
  'change-version': changeVersion,
  'apply-manifests': applyManifests,
  'mark-nodes': markNodes,
  backup,
  restore,
  'put-back': putBackData,
  remove,
  destroy,
};
