import { stepBuilder, type StepOf } from '../../sdk/steps.ts';
import { deregister, disconnect, reconcile, register } from './cluster/registration.ts';
import { issueToken } from './cluster/token.ts';
import {
  createApplication,
  createPrincipal,
  createSecret,
  revokeSecrets,
  setOwners,
} from './identity/application.ts';
import { sendCredentials, setProxy } from './identity/credentials.ts';
import { createManagedIdentity, federate } from './identity/managed-identity.ts';
import { pruneIdentity } from './identity/removal.ts';
import { assignRole, defineRole } from './identity/role.ts';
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
