import type { DriverPlan } from '../../sdk/core.ts';
import { stepBuilder, type StepOf } from '../../sdk/steps.ts';
import * as application from './identity/application.ts';
import * as credentials from './identity/credentials.ts';
import * as azure from './identity/resource-manager.ts';
import * as registration from './registration.ts';
import * as releases from './releases/actions.ts';
import * as omni from './releases/omni.ts';
import * as settings from './settings/actions.ts';
import * as autoscaler from './settings/autoscaler.ts';

/** These names are stored in plans. Changing one, or its goal, takes a new driver version. */
export const actions = {
  register: registration.register,
  'issue-token': registration.issueToken,
  reconcile: registration.reconcile,
  disconnect: registration.disconnect,
  deregister: registration.deregister,

  'create-application': application.createApplication,
  'create-principal': application.createPrincipal,
  'set-owners': application.setOwners,
  'create-secret': application.createSecret,
  'revoke-secrets': application.revokeSecrets,
  'create-managed-identity': azure.createManagedIdentity,
  federate: azure.federate,
  'define-role': azure.defineRole,
  'assign-role': azure.assignRole,
  'send-credentials': credentials.sendCredentials,
  'set-proxy': credentials.setProxy,
  'prune-identity': azure.pruneIdentity,

  'find-charts': releases.findCharts,
  'note-revisions': releases.noteRevisions,
  deploy: releases.deploy,
  restart: releases.restart,
  'roll-back': releases.rollBack,
  uninstall: releases.uninstall,
  'store-omni-token': omni.storeOmniToken,
  'register-omni': omni.registerOmni,
  'remove-omni': omni.removeOmni,

  'put-entry': settings.putEntry,
  'remove-entry': settings.removeEntry,
  'set-default-configuration': settings.setDefaultConfiguration,
  'set-policies': autoscaler.setPolicies,
  'disable-autoscaler': autoscaler.disableAutoscaler,
};

export type CastaiStep = StepOf<typeof actions>;
export const step = stepBuilder<typeof actions>();

/** One part's share of a plan. Its steps get their phase when the parts are put together. */
export type Part = Pick<DriverPlan, 'changes' | 'notes'> & { readonly steps: CastaiStep[] };
