import { stepBuilder, type StepOf } from '../../../sdk/steps.ts';
import { awaitKubeconfig, awaitReady, create, updateCluster } from './cluster.ts';
import { deleteCluster, deletePool } from './delete.ts';
import { createPool, updatePool } from './pools.ts';
import { confirmVersion, preflight, setImage, snapshot, upgradeCluster } from './upgrade.ts';

/** These names are stored in plans. Changing one, or its goal, takes a new driver version. */
export const actions = {
  create,
  update: updateCluster,
  delete: deleteCluster,
  'await-ready': awaitReady,
  'await-kubeconfig': awaitKubeconfig,
  'create-pool': createPool,
  'update-pool': updatePool,
  'delete-pool': deletePool,
  preflight,
  snapshot,
  upgrade: upgradeCluster,
  'set-image': setImage,
  'confirm-version': confirmVersion,
};

export type TanzuStep = StepOf<typeof actions>;
export const step = stepBuilder<typeof actions>();
