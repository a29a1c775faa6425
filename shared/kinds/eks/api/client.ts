import * as eks from '@aws-sdk/client-eks';
import * as z from 'zod';
import { isRecord, unreadable, type ConnectionContext } from '../../../sdk/core.ts';
import { jsonOf } from '../../../sdk/http.ts';
import { oncePerInvocation } from '../../../sdk/invocation.ts';
import { Unauthorized } from '../../../sdk/rejections.ts';
import type { Eks } from '../types.ts';
import { credentialsOf, discardSession } from './credentials.ts';
import { clientSettings, resultOf, type Service } from './transport.ts';

export const VENDOR = 'Amazon EKS';

/** Every call that Slipway makes. Each needs the IAM action of its name. */
export const COMMANDS = {
  AssociateAccessPolicy: eks.AssociateAccessPolicyCommand,
  AssociateEncryptionConfig: eks.AssociateEncryptionConfigCommand,
  CreateAccessEntry: eks.CreateAccessEntryCommand,
  CreateAddon: eks.CreateAddonCommand,
  CreateCluster: eks.CreateClusterCommand,
  CreateNodegroup: eks.CreateNodegroupCommand,
  CreatePodIdentityAssociation: eks.CreatePodIdentityAssociationCommand,
  DeleteAccessEntry: eks.DeleteAccessEntryCommand,
  DeleteAddon: eks.DeleteAddonCommand,
  DeleteCapability: eks.DeleteCapabilityCommand,
  DeleteCluster: eks.DeleteClusterCommand,
  DeleteFargateProfile: eks.DeleteFargateProfileCommand,
  DeleteNodegroup: eks.DeleteNodegroupCommand,
  DeletePodIdentityAssociation: eks.DeletePodIdentityAssociationCommand,
  DescribeAccessEntry: eks.DescribeAccessEntryCommand,
  DescribeAddon: eks.DescribeAddonCommand,
  DescribeAddonVersions: eks.DescribeAddonVersionsCommand,
  DescribeCluster: eks.DescribeClusterCommand,
  DescribeClusterVersions: eks.DescribeClusterVersionsCommand,
  DescribeFargateProfile: eks.DescribeFargateProfileCommand,
  DescribeInsightsRefresh: eks.DescribeInsightsRefreshCommand,
  DescribeNodegroup: eks.DescribeNodegroupCommand,
  DescribePodIdentityAssociation: eks.DescribePodIdentityAssociationCommand,
  DescribeUpdate: eks.DescribeUpdateCommand,
  DisassociateAccessPolicy: eks.DisassociateAccessPolicyCommand,
  ListAccessEntries: eks.ListAccessEntriesCommand,
  ListAddons: eks.ListAddonsCommand,
  ListAssociatedAccessPolicies: eks.ListAssociatedAccessPoliciesCommand,
  ListCapabilities: eks.ListCapabilitiesCommand,
  ListClusters: eks.ListClustersCommand,
  ListFargateProfiles: eks.ListFargateProfilesCommand,
  ListInsights: eks.ListInsightsCommand,
  ListNodegroups: eks.ListNodegroupsCommand,
  ListPodIdentityAssociations: eks.ListPodIdentityAssociationsCommand,
  ListUpdates: eks.ListUpdatesCommand,
  StartInsightsRefresh: eks.StartInsightsRefreshCommand,
  TagResource: eks.TagResourceCommand,
  UntagResource: eks.UntagResourceCommand,
  UpdateAccessEntry: eks.UpdateAccessEntryCommand,
  UpdateAddon: eks.UpdateAddonCommand,
  UpdateClusterConfig: eks.UpdateClusterConfigCommand,
  UpdateClusterVersion: eks.UpdateClusterVersionCommand,
  UpdateNodegroupConfig: eks.UpdateNodegroupConfigCommand,
  UpdateNodegroupVersion: eks.UpdateNodegroupVersionCommand,
  UpdatePodIdentityAssociation: eks.UpdatePodIdentityAssociationCommand,
};

export type EksAction = keyof typeof COMMANDS;
export type InputOf<Action extends EksAction> = InstanceType<(typeof COMMANDS)[Action]>['input'];

/** A call as data. The compiler ties the input to the action. */
export type Request<Action extends EksAction = EksAction> = {
  [Each in Action]: { readonly action: Each; readonly input: InputOf<Each> };
}[Action];

export type Caller = ConnectionContext<Eks>;

const EKS: Service = {
  vendor: VENDOR,
  isOwn(response) {
    const body = jsonOf(response);
    if (response.status >= 300)
      return 'x-amzn-errortype' in response.headers || (isRecord(body) && '__type' in body);
    // Some changes are acknowledged with no body, so only the request's id shows who did so.
    return isRecord(body) || (response.text === '' && 'x-amzn-requestid' in response.headers);
  },
};

const clientOf = oncePerInvocation(
  (caller: Caller) =>
    new eks.EKSClient({
      ...clientSettings(caller.connection, caller.signal, EKS),
      credentials: async () => ({ ...(await credentialsOf(caller)) }),
    }),
);

/** Sends one call, once. */
export async function call<Result>(
  caller: Caller,
  { action, input }: Request,
  schema: z.ZodType<Result>,
): Promise<Result> {
  const command = new (COMMANDS[action] as typeof eks.ListClustersCommand)(input as object);
  const isRead = /^(Describe|List)/.test(action);
  try {
    return await resultOf(EKS, { action, isRead, schema }, clientOf(caller).send(command));
  } catch (error) {
    if (error instanceof Unauthorized) discardSession(caller);
    throw error;
  }
}

/** One member of the response. */
export async function callFor<Result>(
  caller: Caller,
  request: Request,
  member: string,
  schema: z.ZodType<Result>,
): Promise<Result> {
  return (await call(caller, request, z.object({ [member]: schema })))[member] as Result;
}

/** Every item of a paged list. A response without the list is unreadable, and never an empty list. */
export async function listAll<Item>(
  caller: Caller,
  request: Request,
  member: string,
  item: z.ZodType<Item>,
): Promise<Item[]> {
  const pageSchema = z
    .object({ nextToken: z.string().optional() })
    .and(z.object({ [member]: z.array(item) }));
  const items: Item[] = [];
  const tokens = new Set<string>();
  for (let nextToken: string | undefined; ;) {
    const page = await call(
      caller,
      { ...request, input: { ...request.input, nextToken } } as Request,
      pageSchema,
    );
    items.push(...(page[member] ?? []));
    ({ nextToken } = page);
    if (!nextToken) return items;
    if (tokens.has(nextToken))
      throw unreadable(`${VENDOR} returned the same page of ${request.action} twice.`);
    tokens.add(nextToken);
  }
}
