import type { DriverPlan } from '../../sdk/core.ts';
import { stepBuilder, type StepOf } from '../../sdk/steps.ts';
import {
  createApplication,
  createPrincipal,
  createSecret,
  revokeSecrets,
  setOwners,
} from './identity/application.ts';
import { sendCredentials, setProxy } from './identity/credentials.ts';
import {
  assignRole,
  createManagedIdentity,
  defineRole,
  federate,
  pruneIdentity,
} from './identity/resource-manager.ts';
import { deregister, disconnect, issueToken, reconcile, register } from './registration.ts';
import { deploy, findCharts, noteRevisions, restart, rollBack, uninstall } from './releases/actions.ts';
import { registerOmni, removeOmni, storeOmniToken } from './releases/omni.ts';
import { putEntry, removeEntry, setDefaultConfiguration } from './settings/actions.ts';
import { disableAutoscaler, setPolicies } from './settings/autoscaler.ts';

/** These names are stored in plans. Changing one, or its goal, takes a new driver version. */
export const actions = {
  register,
  'issue-token': issueToken,
  reconcile,
  disconnect,
  deregister,

  'create-application': createApplication,
  'create-principal': createPrincipal,
  'set-owners': setOwners,
  'create-secret': createSecret,
  'revoke-secrets': revokeSecrets,
  'create-managed-identity': createManagedIdentity,
  federate,
  'define-role': defineRole,
  'assign-role': assignRole,
  'send-credentials': sendCredentials,
  'set-proxy': setProxy,
  'prune-identity': pruneIdentity,

  'find-charts': findCharts,
  'note-revisions': noteRevisions,
  deploy,
  restart,
  'roll-back': rollBack,
  uninstall,
  'store-omni-token': storeOmniToken,
  'register-omni': registerOmni,
  'remove-omni': removeOmni,

  'put-entry': putEntry,
  'remove-entry': removeEntry,
  'set-default-configuration': setDefaultConfiguration,
  'set-policies': setPolicies,
  'disable-autoscaler': disableAutoscaler,
};

export type CastaiStep = StepOf<typeof actions>;
export const step = stepBuilder<typeof actions>();

/** One part's share of a plan. Its steps get their phase when the parts are put together. */
export type Part = Pick<DriverPlan, 'changes' | 'notes'> & { readonly steps: CastaiStep[] };
