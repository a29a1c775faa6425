/** A cluster that exists already, as Terraform would have made it. */
import { allowIf } from '../../../sdk/simulator/index.ts';
import { addAddon } from './addons.ts';
import { newCluster } from './clusters.ts';
import { grantAdministrator } from './entries.ts';
import { BASE_ACCOUNT, clusterArn, roleArn } from './ids.ts';
import { currentInsights } from './insights.ts';
import { addNodeGroup } from './node-groups.ts';
import { withoutUndefined } from './operation.ts';
import type { Region } from './region.ts';
import type { AddonRequest, CreateNodegroup } from './requests.ts';
import { BASE_USER } from './signature.ts';
import type { LoadBalancer, OtherNode } from './state.ts';
import { carryOut, deriveHealth } from './steps.ts';

/** The role that `connectionTo` names in each account. */
export const CALLER_ROLE = 'slipway';

export interface Seed {
  readonly name: string;
  readonly version: string;
  readonly account?: string;
  readonly supportType?: 'STANDARD' | 'EXTENDED';
  readonly tags?: Record<string, string>;
  readonly deletionProtection?: boolean;
  /** @default - one, `main` */
  readonly nodeGroups?: readonly ({ name: string } & Partial<CreateNodegroup>)[];
  /** @default - vpc-cni, kube-proxy and coredns */
  readonly addons?: readonly ({ name: string; version?: string } & Partial<AddonRequest>)[];
  readonly fargateProfiles?: readonly string[];
  readonly capabilities?: readonly string[];
  readonly otherNodes?: readonly (Pick<OtherNode, 'type'> & Partial<OtherNode>)[];
  /** By default, each is a Service in the namespace `shop`. */
  readonly loadBalancers?: readonly (Pick<LoadBalancer, 'name'> & Partial<LoadBalancer>)[];
}

const DEFAULT_ADDONS: NonNullable<Seed['addons']> = [
  { name: 'vpc-cni' },
  { name: 'kube-proxy' },
  { name: 'coredns' },
];

export function seedCluster(region: Region, seed: Seed): string {
  const { name, version, account = BASE_ACCOUNT, supportType = 'EXTENDED' } = seed;
  allowIf(
    !region.store.actual(clusterArn(account, name)),
    `Account ${account} already has a cluster ${name}.`,
  );
  const subnets = ['subnet-0a1b2c3d', 'subnet-4e5f6a7b'];
  const state = newCluster(
    region,
    { account, principal: roleArn(account, 'terraform') },
    {
      name,
      version,
      roleArn: roleArn(account, 'eks-cluster'),
      resourcesVpcConfig: { subnetIds: subnets },
      accessConfig: { authenticationMode: 'API_AND_CONFIG_MAP' },
      upgradePolicy: { supportType },
      deletionProtection: seed.deletionProtection ?? false,
      tags: seed.tags ?? {},
    },
  );
  grantAdministrator(state, roleArn(account, CALLER_ROLE), region.epochSeconds);
  if (account === BASE_ACCOUNT) grantAdministrator(state, BASE_USER, region.epochSeconds);

  for (const { name: nodegroupName, ...rest } of seed.nodeGroups ?? [{ name: 'main' }]) {
    const defaults = { nodegroupName, nodeRole: roleArn(account, 'eks-node'), subnets };
    addNodeGroup(state, region, { ...defaults, ...withoutUndefined(rest) });
    carryOut(state, { type: 'scale', name: nodegroupName }, region.clock.now());
  }
  for (const { name: addonName, version: addonVersion, ...rest } of seed.addons ?? DEFAULT_ADDONS)
    addAddon(state, region, { addonName, addonVersion, ...rest });
  for (const part of [state.cluster, ...state.nodeGroups, ...state.addons]) part.status = 'ACTIVE';

  const { fargateProfiles = [], capabilities = [], otherNodes = [], loadBalancers = [] } = seed;
  state.fargateProfiles = fargateProfiles.map((fargateProfileName) => ({
    fargateProfileName,
    status: 'ACTIVE',
  }));
  state.capabilities = capabilities.map((capabilityName) => ({
    capabilityName,
    type: 'ARGOCD',
    status: 'ACTIVE',
  }));
  state.otherNodes = otherNodes.map((node, index) => ({ name: `${node.type}-${index}`, version, ...node }));
  state.loadBalancers = loadBalancers.map((one) => ({ kind: 'Service', namespace: 'shop', ...one }));
  state.insights = currentInsights(state, region);
  deriveHealth(state);
  region.store.put({ id: state.id, state: structuredClone(state) });
  return state.id;
}
