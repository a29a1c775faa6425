/** Managed add-ons and their catalogue. */
import { defaultAddonVersion, isListed, minorOf } from './catalogue.ts';
import { newAssociation } from './entries.ts';
import { ensure, parse } from './errors.ts';
import { nextId, partArn } from './ids.ts';
import { page, passes, read, withoutUndefined, write, type ApiCall, type Operations } from './operation.ts';
import type { Region } from './region.ts';
import { addon as addonRequest, type AddonRequest } from './requests.ts';
import type { Addon, ClusterState, Failure, Step } from './state.ts';
import { carryOut } from './steps.ts';
import * as updates from './updates.ts';

const ADDONS = '/clusters/:clusterName/addons';
const NAMESPACE = 'kube-system';
const CONFLICT: Failure = {
  errorCode: 'ConfigurationConflict',
  errorMessage: 'Conflicts found when trying to apply. Will not continue due to resolve conflicts mode.',
};

function ensureListed({ cluster }: ClusterState, region: Region, name: string, version: string): void {
  ensure(
    isListed(region.settings.addonVersions, name, version, cluster.version),
    `Addon version specified is not supported: ${name} ${version} on Kubernetes ${cluster.version}`,
  );
}

/** Whatever the request omits is lost, except the version and the pod identity associations. */
function settingsStep(state: ClusterState, region: Region, addon: Addon, request: AddonRequest): Step {
  const { addonVersion = addon.addonVersion, configurationValues, serviceAccountRoleArn } = request;
  const owned = request.podIdentityAssociations?.map((wanted) => {
    const existing = state.podIdentityAssociations.find(
      ({ namespace, serviceAccount }) => namespace === NAMESPACE && serviceAccount === wanted.serviceAccount,
    );
    const message = `The service account ${wanted.serviceAccount} already has an association.`;
    ensure(!existing || existing.ownerArn === addon.addonArn, message, 'ResourceInUseException');
    const base = existing ?? newAssociation(state, { ...wanted, namespace: NAMESPACE }, region.epochSeconds);
    return { ...base, ...wanted, ownerArn: addon.addonArn };
  });
  const settings = withoutUndefined({ addonVersion, configurationValues, serviceAccountRoleArn });
  return { type: 'addon-settings', name: addon.addonName, settings, owned };
}

export function addAddon(state: ClusterState, region: Region, request: AddonRequest): Addon {
  const { addonName, tags = {} } = request;
  const addonVersion =
    request.addonVersion ??
    defaultAddonVersion(region.settings.addonVersions, addonName, state.cluster.version);
  ensure(addonVersion, `Addon specified is not supported: ${addonName}`);
  const addon: Addon = {
    addonName,
    addonArn: partArn(state, 'addon', `${addonName}/${nextId(state)}`),
    clusterName: state.cluster.name,
    createdAt: region.epochSeconds,
    modifiedAt: region.epochSeconds,
    status: 'CREATING',
    addonVersion,
    health: { issues: [] },
    tags,
  };
  state.addons.push(addon);
  carryOut(state, settingsStep(state, region, addon, request), region.clock.now());
  return addon;
}

/** Returns the failure, if edits made inside the cluster are in the way. */
function resolveConflicts(state: ClusterState, name: string, mode: string | undefined): Failure | undefined {
  if (mode === 'OVERWRITE') state.editedAddons = state.editedAddons.filter((edited) => edited !== name);
  return state.editedAddons.includes(name) && mode !== 'PRESERVE' ? CONFLICT : undefined;
}

function failedStep(name: string, status: string, failure: Failure): Step {
  return { type: 'addon', name, change: { status, health: updates.healthAfter(failure) } };
}

function create(state: ClusterState, { region, input, action }: ApiCall): object {
  const request = parse(addonRequest, input);
  const name = request.addonName;
  updates.ensureUsable(state);
  updates.ensureCanAddOrRemove(state, region, { addonName: name });
  ensure(
    !state.addons.some(({ addonName }) => addonName === name),
    'Addon already exists.',
    'ResourceInUseException',
  );
  const addon = addAddon(state, region, request);
  ensureListed(state, region, name, addon.addonVersion);
  // On create, PRESERVE acts like NONE.
  const mode = request.resolveConflicts === 'OVERWRITE' ? 'OVERWRITE' : 'NONE';
  const failure = region.takeFailure(action) ?? resolveConflicts(state, name, mode);
  region.schedule(
    state,
    region.settings.seconds.addon,
    failure
      ? failedStep(name, 'CREATE_FAILED', failure)
      : { type: 'addon', name, change: { status: 'ACTIVE' } },
  );
  return { addon };
}

function update(state: ClusterState, { region, input, action }: ApiCall): object {
  const request = parse(addonRequest, input);
  const name = request.addonName;
  const addon = updates.addonOf(state, name);
  const { addonVersion = addon.addonVersion } = request;
  updates.ensureCanUpdate(state, region, { addonName: name });
  const message = `Addon cannot be updated in the ${addon.status} state.`;
  ensure(['ACTIVE', 'DEGRADED', 'UPDATE_FAILED'].includes(addon.status), message, 'ResourceInUseException');
  if (request.addonVersion) ensureListed(state, region, name, addonVersion);
  ensure(
    name !== 'vpc-cni' || Math.abs(minorOf(addonVersion) - minorOf(addon.addonVersion)) <= 1,
    `vpc-cni can move only one minor version at a time, not from ${addon.addonVersion} to ${addonVersion}.`,
  );
  const settings = settingsStep(state, region, addon, request);
  const failure = region.takeFailure(action) ?? resolveConflicts(state, name, request.resolveConflicts);
  return updates.beginUpdate(state, region, {
    type: 'AddonUpdate',
    subject: { addonName: name },
    params: {
      AddonVersion: request.addonVersion,
      ServiceAccountRoleArn: request.serviceAccountRoleArn,
      ResolveConflicts: request.resolveConflicts,
      ConfigurationValues: request.configurationValues,
      PodIdentityAssociations: request.podIdentityAssociations,
    },
    seconds: region.settings.seconds.addon,
    failure,
    steps: failure
      ? [failedStep(name, 'UPDATE_FAILED', failure)]
      : [settings, { type: 'addon', name, change: { health: { issues: [] } } }],
  });
}

function remove(state: ClusterState, { region, input, action }: ApiCall): object {
  const addon = updates.addonOf(state, input.addonName);
  const name = addon.addonName;
  if (addon.status === 'DELETING') return { addon };
  updates.ensureCanAddOrRemove(state, region, { addonName: name });
  addon.status = 'DELETING';
  // A create that is still running must not finish.
  state.pending = state.pending.filter((step) => step.type !== 'addon' || step.name !== name);
  const failure = region.takeFailure(action);
  region.schedule(
    state,
    region.settings.seconds.addon,
    failure ? failedStep(name, 'DELETE_FAILED', failure) : { type: 'remove', part: 'addon', name },
  );
  return { addon };
}

function describeVersions(call: ApiCall): object {
  const addons = Object.entries(call.region.settings.addonVersions)
    .filter(([addonName]) => passes(call.input.addonName, addonName))
    .map(([addonName, versions]) => ({
      addonName,
      publisher: 'eks',
      owner: 'aws',
      defaultNamespace: NAMESPACE,
      addonVersions: versions
        .map(({ version, clusterVersions, defaultFor }) => ({
          addonVersion: version,
          architecture: ['amd64', 'arm64'],
          requiresConfiguration: false,
          compatibilities: clusterVersions
            .filter((minor) => passes(call.input.kubernetesVersion, minor))
            .map((minor) => ({
              clusterVersion: minor,
              platformVersions: ['*'],
              defaultVersion: defaultFor.includes(minor),
            })),
        }))
        .filter(({ compatibilities }) => compatibilities.length > 0),
    }))
    .filter(({ addonVersions }) => addonVersions.length > 0);
  return page(call, 'addons', addons);
}

export const addonOperations: Operations = {
  CreateAddon: write(`POST ${ADDONS}`, create),
  UpdateAddon: write(`POST ${ADDONS}/:addonName/update`, update),
  DeleteAddon: write(`DELETE ${ADDONS}/:addonName`, remove),
  DescribeAddon: read(`GET ${ADDONS}/:addonName`, (state, { input }) => ({
    addon: updates.addonOf(state, input.addonName),
  })),
  ListAddons: read(`GET ${ADDONS}`, ({ addons }, call) =>
    page(call, 'addons', addons.map(({ addonName }) => addonName).sort()),
  ),
  DescribeAddonVersions: { route: 'GET /addons/supported-versions', scope: 'account', run: describeVersions },
};
