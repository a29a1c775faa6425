import { setAccessEntry, setPodIdentity } from './access.ts';
import { configureAddon, createAddon } from './addons.ts';
import { configureCluster, createCluster, setAuthentication, setTags } from './cluster.ts';
import { removeLoadBalancers } from './load-balancers.ts';
import { configureNodeGroup, createNodeGroup } from './node-groups.ts';
import { enforceInsights, refreshInsights } from './preflight.ts';
import {
  removeAccessEntry,
  removeAddon,
  removeCluster,
  removeDependents,
  removeNodeGroup,
  removePodIdentity,
} from './removal.ts';
import { moveAddon, moveControlPlane, moveNodeGroup } from './versions.ts';

export const actions = {
  // These are all that `manage: versions` plans.
  refreshInsights,
  enforceInsights,
  moveControlPlane,
  moveNodeGroup,
  moveAddon,

  createCluster,
  configureCluster,
  setAuthentication,
  setTags,
  createNodeGroup,
  configureNodeGroup,
  createAddon,
  configureAddon,
  setAccessEntry,
  setPodIdentity,

  removeNodeGroup,
  removeAddon,
  removeAccessEntry,
  removePodIdentity,
  removeLoadBalancers,
  removeDependents,
  removeCluster,
};
