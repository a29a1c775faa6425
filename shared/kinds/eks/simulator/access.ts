/** Access entries, their policies, and pod identity associations. All take effect at once. */
import { addEntry, defaultUsername, entryOf, newAssociation } from './entries.ts';
import { ensure, found, parse } from './errors.ts';
import { page, passes, read, write, type ApiCall, type Operations } from './operation.ts';
import * as requests from './requests.ts';
import type { AccessEntry, Association, ClusterState } from './state.ts';
import { ensureUsable } from './updates.ts';

const ENTRIES = '/clusters/:clusterName/access-entries';
const POLICIES = `${ENTRIES}/:principalArn/access-policies`;
const ASSOCIATIONS = '/clusters/:clusterName/pod-identity-associations';

function ensureHasEntries({ cluster }: ClusterState): void {
  ensure(
    cluster.accessConfig.authenticationMode !== 'CONFIG_MAP',
    "The cluster's authentication mode must be set to one of [API, API_AND_CONFIG_MAP] to perform this operation.",
    'InvalidRequestException',
  );
}

function entryFor(state: ClusterState, { input }: ApiCall): AccessEntry {
  ensureHasEntries(state);
  return found(entryOf(state, String(input.principalArn)), 'The specified principalArn could not be found.');
}

function ensureFitsType(
  type: string,
  { kubernetesGroups = [], username }: requests.AccessEntryRequest,
): void {
  ensure(
    type === 'STANDARD' || (kubernetesGroups.length === 0 && username === undefined),
    `An access entry of type ${type} cannot have kubernetesGroups or a username.`,
  );
  ensure(
    !kubernetesGroups.some((group) => group.startsWith('system:')),
    'A group cannot begin with system:.',
  );
}

function describeEntry({ policies: _policies, ...accessEntry }: AccessEntry): object {
  return { accessEntry };
}

function associationFor(state: ClusterState, { input }: ApiCall): Association {
  const association = state.podIdentityAssociations.find((one) => one.associationId === input.associationId);
  return found(association, `No association found for ID: ${String(input.associationId)}`);
}

function unownedAssociation(state: ClusterState, call: ApiCall): Association {
  const association = associationFor(state, call);
  ensure(
    !association.ownerArn,
    `The association is managed by ${association.ownerArn}.`,
    'InvalidRequestException',
  );
  return association;
}

export const accessOperations: Operations = {
  ListAccessEntries: read(`GET ${ENTRIES}`, (state, call) => {
    ensureHasEntries(state);
    const wanted = call.input.associatedPolicyArn;
    const entries = state.accessEntries.filter(
      ({ policies }) => wanted === undefined || policies.some(({ policyArn }) => policyArn === wanted),
    );
    return page(call, 'accessEntries', entries.map(({ principalArn }) => principalArn).sort());
  }),
  DescribeAccessEntry: read(`GET ${ENTRIES}/:principalArn`, (state, call) =>
    describeEntry(entryFor(state, call)),
  ),
  CreateAccessEntry: write(`POST ${ENTRIES}`, (state, { region, input }) => {
    const request = parse(requests.accessEntry, input);
    ensureUsable(state);
    ensureHasEntries(state);
    ensureFitsType(request.type ?? 'STANDARD', request);
    const message = 'The specified access entry resource is already in use on this cluster.';
    ensure(!entryOf(state, request.principalArn), message, 'ResourceInUseException');
    return describeEntry(addEntry(state, request, region.epochSeconds));
  }),
  UpdateAccessEntry: write(`POST ${ENTRIES}/:principalArn`, (state, call) => {
    const request = parse(requests.accessEntry, call.input);
    const entry = entryFor(state, call);
    ensureFitsType(entry.type, request);
    if (entry.type === 'STANDARD') {
      entry.kubernetesGroups = request.kubernetesGroups ?? [];
      entry.username = request.username ?? defaultUsername(entry.principalArn);
    }
    entry.modifiedAt = call.region.epochSeconds;
    return describeEntry(entry);
  }),
  DeleteAccessEntry: write(`DELETE ${ENTRIES}/:principalArn`, (state, call) => {
    state.accessEntries.splice(state.accessEntries.indexOf(entryFor(state, call)), 1);
    return {};
  }),

  ListAssociatedAccessPolicies: read(`GET ${POLICIES}`, (state, call) => {
    const { clusterName, principalArn, policies } = entryFor(state, call);
    return { clusterName, principalArn, ...page(call, 'associatedAccessPolicies', policies) };
  }),
  AssociateAccessPolicy: write(`POST ${POLICIES}`, (state, call) => {
    const { policyArn, accessScope } = parse(requests.accessPolicy, call.input);
    const entry = entryFor(state, call);
    ensure(
      ['STANDARD', 'EC2'].includes(entry.type),
      `An access entry of type ${entry.type} cannot have policies.`,
    );
    ensure(
      (accessScope.type === 'namespace') === accessScope.namespaces.length > 0,
      'Namespaces must be given for a scope of type namespace, and for no other.',
    );
    const now = call.region.epochSeconds;
    const policy = { policyArn, accessScope, associatedAt: now, modifiedAt: now };
    entry.policies = [...entry.policies.filter((one) => one.policyArn !== policyArn), policy];
    return {
      clusterName: entry.clusterName,
      principalArn: entry.principalArn,
      associatedAccessPolicy: policy,
    };
  }),
  DisassociateAccessPolicy: write(`DELETE ${POLICIES}/:policyArn`, (state, call) => {
    const { policies } = entryFor(state, call);
    const policy = policies.find(({ policyArn }) => policyArn === call.input.policyArn);
    policies.splice(policies.indexOf(found(policy, 'The specified policyArn could not be found.')), 1);
    return {};
  }),

  ListPodIdentityAssociations: read(`GET ${ASSOCIATIONS}`, (state, call) => {
    const { input } = call;
    const summaries = state.podIdentityAssociations
      .filter(
        (one) => passes(input.namespace, one.namespace) && passes(input.serviceAccount, one.serviceAccount),
      )
      .map(({ clusterName, namespace, serviceAccount, associationArn, associationId, ownerArn }) => ({
        clusterName,
        namespace,
        serviceAccount,
        associationArn,
        associationId,
        ownerArn,
      }));
    return page(call, 'associations', summaries);
  }),
  DescribePodIdentityAssociation: read(`GET ${ASSOCIATIONS}/:associationId`, (state, call) => ({
    association: associationFor(state, call),
  })),
  CreatePodIdentityAssociation: write(`POST ${ASSOCIATIONS}`, (state, { region, input }) => {
    const request = parse(requests.association, input);
    ensureUsable(state);
    const isTaken = state.podIdentityAssociations.some(
      ({ namespace, serviceAccount }) =>
        namespace === request.namespace && serviceAccount === request.serviceAccount,
    );
    ensure(!isTaken, 'Association already exists.', 'ResourceInUseException');
    const association = newAssociation(state, request, region.epochSeconds);
    state.podIdentityAssociations.push(association);
    return { association };
  }),
  UpdatePodIdentityAssociation: write(`POST ${ASSOCIATIONS}/:associationId`, (state, call) => {
    const change = parse(requests.associationChange, call.input);
    const association = unownedAssociation(state, call);
    Object.assign(association, change, { modifiedAt: call.region.epochSeconds });
    if (association.targetRoleArn === '') delete association.targetRoleArn;
    return { association };
  }),
  DeletePodIdentityAssociation: write(`DELETE ${ASSOCIATIONS}/:associationId`, (state, call) => {
    const association = unownedAssociation(state, call);
    state.podIdentityAssociations = state.podIdentityAssociations.filter((one) => one !== association);
    return { association };
  }),
};
