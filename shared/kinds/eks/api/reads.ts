/** Reading one cluster's parts. A part counts as absent only if a list agrees, as a not-found may be about the cluster. */
import pLimit from 'p-limit';
import * as z from 'zod';
import { SlipwayError } from '../../../sdk/core.ts';
import { awaitAll } from '../../../sdk/invocation.ts';
import { ifFound, NotFound } from '../../../sdk/rejections.ts';
import type { AddonWithRoles, Catalogue } from '../types.ts';
import { call, callFor, listAll, type Caller } from './client.ts';
import {
  accessEntrySchema,
  accessPolicySchema,
  addonInfoSchema,
  addonSchema,
  associationName,
  clusterSchema,
  insightSchema,
  nodeGroupSchema,
  podIdentitySchema,
  refreshSchema,
  supportSchema,
  type AccessEntry,
  type Addon,
  type Cluster,
  type Insight,
  type NodeGroup,
  type PodIdentity,
  type Refresh,
} from './schemas.ts';

/** EKS does not publish its rate limits. */
const CALLS_AT_ONCE = 4;

export function readEach<Item, Result>(
  items: readonly Item[],
  read: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const limit = pLimit(CALLS_AT_ONCE);
  return awaitAll(items.map((item) => limit(() => read(item))));
}

export function listClusters(caller: Caller): Promise<string[]> {
  return listAll(caller, { action: 'ListClusters', input: {} }, 'clusters', z.string());
}

export async function findCluster(caller: Caller, name: string): Promise<Cluster | undefined> {
  const request = { action: 'DescribeCluster', input: { name } } as const;
  const registered = z.object({ connectorConfig: z.object({}) }).transform(() => 'registered' as const);
  const cluster = await ifFound(callFor(caller, request, 'cluster', z.union([registered, clusterSchema])));
  if (cluster !== 'registered') return cluster;
  throw new SlipwayError(
    'refused',
    `"${name}" is only registered through the EKS Connector, so EKS cannot change it.`,
  );
}

export async function readCatalogue(caller: Caller, addonNames: readonly string[]): Promise<Catalogue> {
  const all = { action: 'DescribeClusterVersions', input: { includeAll: true } } as const;
  const kubernetes = await listAll(caller, all, 'clusterVersions', supportSchema);
  const addons = await readEach([...new Set(addonNames)], async (addonName) => {
    const infos = await listAll(
      caller,
      { action: 'DescribeAddonVersions', input: { addonName } },
      'addons',
      addonInfoSchema,
    );
    return [
      addonName,
      infos.flatMap((info) => (info.addonName === addonName ? info.addonVersions : [])),
    ] as const;
  });
  return { kubernetes, addons: new Map(addons) };
}

export class ClusterReader {
  readonly #caller: Caller;
  readonly #of: { readonly clusterName: string };

  constructor(caller: Caller, clusterName: string) {
    this.#caller = caller;
    this.#of = { clusterName };
  }

  async nodeGroups(): Promise<NodeGroup[]> {
    return readEach(await this.#nodeGroupNames(), (name) => this.#nodeGroup(name));
  }

  findNodeGroup(name: string): Promise<NodeGroup | undefined> {
    return unlessListed(this.#nodeGroup(name), name, () => this.#nodeGroupNames());
  }

  async addons(): Promise<Addon[]> {
    return readEach(await this.#addonNames(), (name) => this.#addon(name));
  }

  findAddon(name: string): Promise<Addon | undefined> {
    return unlessListed(this.#addon(name), name, () => this.#addonNames());
  }

  async withRoles(addon: Addon): Promise<AddonWithRoles> {
    const ids = addon.podIdentityAssociations.map((arn) => arn.slice(arn.lastIndexOf('/') + 1));
    if (ids.length === 0) return addon;
    return { ...addon, podIdentityAssociation: await readEach(ids, (id) => this.#podIdentity(id)) };
  }

  async accessEntries(isWanted: (principalArn: string) => boolean): Promise<AccessEntry[]> {
    const caller = this.#caller;
    const principals = await listAll(
      caller,
      { action: 'ListAccessEntries', input: this.#of },
      'accessEntries',
      z.string(),
    );
    return readEach(principals.filter(isWanted), async (principalArn) => {
      const input = { ...this.#of, principalArn };
      const entry = await callFor(
        caller,
        { action: 'DescribeAccessEntry', input },
        'accessEntry',
        accessEntrySchema,
      );
      const policies = { action: 'ListAssociatedAccessPolicies', input } as const;
      return {
        ...entry,
        policyAssociations: await listAll(caller, policies, 'associatedAccessPolicies', accessPolicySchema),
      };
    });
  }

  /** `isWanted` gets `namespace/account`. */
  async podIdentities(isWanted: (name: string) => boolean): Promise<PodIdentity[]> {
    const request = { action: 'ListPodIdentityAssociations', input: this.#of } as const;
    const listed = await listAll(this.#caller, request, 'associations', podIdentitySchema);
    const wanted = listed.filter((each) => isWanted(associationName(each)));
    return readEach(wanted, ({ associationId }) => this.#podIdentity(associationId));
  }

  fargateProfileNames(): Promise<string[]> {
    return listAll(
      this.#caller,
      { action: 'ListFargateProfiles', input: this.#of },
      'fargateProfileNames',
      z.string(),
    );
  }

  async fargateProfiles(): Promise<{ name: string; status: string }[]> {
    return readEach(await this.fargateProfileNames(), async (name) => {
      const request = {
        action: 'DescribeFargateProfile',
        input: { ...this.#of, fargateProfileName: name },
      } as const;
      const profile = await ifFound(
        callFor(this.#caller, request, 'fargateProfile', z.object({ status: z.string() })),
      );
      return { name, status: profile?.status ?? 'DELETING' };
    });
  }

  async capabilities(): Promise<{ name: string; status: string }[]> {
    const schema = z.object({ capabilityName: z.string(), status: z.string() });
    const listed = await listAll(
      this.#caller,
      { action: 'ListCapabilities', input: this.#of },
      'capabilities',
      schema,
    );
    return listed.map(({ capabilityName, status }) => ({ name: capabilityName, status }));
  }

  insights(category: 'UPGRADE_READINESS' | 'ROLLBACK_READINESS'): Promise<Insight[]> {
    const input = { ...this.#of, filter: { categories: [category] } };
    return listAll(this.#caller, { action: 'ListInsights', input }, 'insights', insightSchema);
  }

  /** Undefined if there has been none. */
  lastRefresh(): Promise<Refresh | undefined> {
    return ifFound(call(this.#caller, { action: 'DescribeInsightsRefresh', input: this.#of }, refreshSchema));
  }

  #nodeGroupNames(): Promise<string[]> {
    return listAll(this.#caller, { action: 'ListNodegroups', input: this.#of }, 'nodegroups', z.string());
  }

  #nodeGroup(nodegroupName: string): Promise<NodeGroup> {
    const input = { ...this.#of, nodegroupName };
    return callFor(this.#caller, { action: 'DescribeNodegroup', input }, 'nodegroup', nodeGroupSchema);
  }

  #addonNames(): Promise<string[]> {
    return listAll(this.#caller, { action: 'ListAddons', input: this.#of }, 'addons', z.string());
  }

  #addon(addonName: string): Promise<Addon> {
    return callFor(
      this.#caller,
      { action: 'DescribeAddon', input: { ...this.#of, addonName } },
      'addon',
      addonSchema,
    );
  }

  #podIdentity(associationId: string): Promise<PodIdentity> {
    const input = { ...this.#of, associationId };
    return callFor(
      this.#caller,
      { action: 'DescribePodIdentityAssociation', input },
      'association',
      podIdentitySchema,
    );
  }
}

async function unlessListed<Part>(
  read: Promise<Part>,
  name: string,
  list: () => Promise<string[]>,
): Promise<Part | undefined> {
  try {
    return await read;
  } catch (error) {
    if (error instanceof NotFound && !(await list()).includes(name)) return undefined;
    throw error;
  }
}
