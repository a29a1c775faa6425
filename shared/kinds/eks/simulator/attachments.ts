/** Fargate profiles and capabilities, as far as deleting a cluster needs them. Only a seed makes them. */
import { ensure, found } from './errors.ts';
import { page, read, write, type ApiCall, type Operations } from './operation.ts';
import type { ClusterState } from './state.ts';

const PROFILES = '/clusters/:clusterName/fargate-profiles';
const CAPABILITIES = '/clusters/:clusterName/capabilities';

function profileOf(state: ClusterState, { input }: ApiCall): ClusterState['fargateProfiles'][number] {
  const profile = state.fargateProfiles.find((one) => one.fargateProfileName === input.fargateProfileName);
  return found(profile, `No Fargate Profile found with name: ${String(input.fargateProfileName)}.`);
}

function capabilityOf(state: ClusterState, { input }: ApiCall): ClusterState['capabilities'][number] {
  const capability = state.capabilities.find((one) => one.capabilityName === input.capabilityName);
  return found(capability, `No capability found with name: ${String(input.capabilityName)}.`);
}

function removeLater(
  state: ClusterState,
  { region }: ApiCall,
  part: 'fargate-profile' | 'capability',
  name: string,
): void {
  region.schedule(state, region.settings.seconds.removal, { type: 'remove', part, name });
}

export const attachmentOperations: Operations = {
  ListFargateProfiles: read(`GET ${PROFILES}`, (state, call) =>
    page(
      call,
      'fargateProfileNames',
      state.fargateProfiles.map((one) => one.fargateProfileName),
    ),
  ),
  DescribeFargateProfile: read(`GET ${PROFILES}/:fargateProfileName`, (state, call) => ({
    fargateProfile: profileOf(state, call),
  })),
  DeleteFargateProfile: write(`DELETE ${PROFILES}/:fargateProfileName`, (state, call) => {
    const fargateProfile = profileOf(state, call);
    const isIdle = state.fargateProfiles.every(({ status }) => status !== 'DELETING');
    ensure(
      isIdle,
      'Only one Fargate profile of a cluster can be deleted at a time.',
      'ResourceInUseException',
    );
    fargateProfile.status = 'DELETING';
    removeLater(state, call, 'fargate-profile', fargateProfile.fargateProfileName);
    return { fargateProfile };
  }),

  ListCapabilities: read(`GET ${CAPABILITIES}`, (state, call) =>
    page(call, 'capabilities', state.capabilities),
  ),
  DescribeCapability: read(`GET ${CAPABILITIES}/:capabilityName`, (state, call) => ({
    capability: capabilityOf(state, call),
  })),
  DeleteCapability: write(`DELETE ${CAPABILITIES}/:capabilityName`, (state, call) => {
    const capability = capabilityOf(state, call);
    ensure(capability.status !== 'DELETING', 'The capability is being deleted.', 'ResourceInUseException');
    capability.status = 'DELETING';
    removeLater(state, call, 'capability', capability.capabilityName);
    return { capability };
  }),
};
