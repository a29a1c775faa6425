/** CAST AI's external clusters, and Omni's record of them. */
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import type { Handler, Rejection, Routes } from '../../../sdk/simulator/index.ts';
import { bodyOf, castaiError, fieldsOf, NO_CONTENT, reply, updateOf, type HandlerOn } from './replies.ts';
import { resourcesOfType, scopeOf } from './resource-manager.ts';
import { documentSchema, newSecret, ORGANIZATION_ID, type Registration, type World } from './world.ts';

const IMPERSONATION_ACCOUNT_ID = '108000000000000000001';
const CLUSTERS = '/v1/kubernetes/external-clusters';
const OMNI = `/omni-provisioner/v1beta/organizations/${ORGANIZATION_ID}/clusters/:id`;

const READ_ONLY = ['aks.region', 'aks.subscriptionId', 'aks.nodeResourceGroup'];
const NO_ACCESS = 'the identity has no access to the node resource group';

const filled = z.string().min(1);
const credentialsSchema = z.union([
  z.strictObject({ clientId: filled, tenantId: filled, subscriptionId: filled, clientSecret: filled }),
  z.strictObject({ clientId: filled, tenantId: filled, subscriptionId: filled, federationId: filled }),
]);
const omniStatusSchema = z.object({ omniAgentVersion: filled, podCidr: filled });
const updateSchema = z.strictObject({
  credentials: z.string().optional(),
  aks: z.strictObject({ httpProxyConfig: documentSchema.optional() }).optional(),
});

const clusterNotFound = (): Rejection => castaiError(404, 'cluster not found');

/** A route whose first placeholder is a cluster's id. What `handle` changes in the cluster is saved. */
export function onCluster({ registrations }: World, handle: HandlerOn<Registration>): Handler {
  return (request, id, ...placeholders) => {
    const cluster = structuredClone(registrations.get(id));
    if (!cluster || cluster.isArchived) throw clusterNotFound();
    if (registrations.denies(id)) return clusterNotFound().reply;
    const response = handle(request, cluster, ...placeholders) ?? reply();
    if (request.method !== 'GET') registrations.accept(cluster);
    return response;
  };
}

export function clusterRoutes(world: World): Routes {
  const { registrations, clock } = world;
  const on = (handle: HandlerOn<Registration>): Handler => onCluster(world, handle);
  const registerOmni = on((request, cluster) => {
    cluster.omni = fieldsOf(request, { status: omniStatusSchema }).status;
  });

  return {
    // Terraform's provider tries its key on this route before anything else.
    'GET /v1/auth/tokens': () => reply({ items: [] }),
    [`GET ${CLUSTERS}`]: () =>
      reply({ items: registrations.listed(world.liveClusters().map(({ id }) => id)) }),
    [`POST ${CLUSTERS}`]: (request) => {
      const aks = z.object({ region: filled, subscriptionId: filled, nodeResourceGroup: filled });
      return reply(world.viewOf(register(world, fieldsOf(request, { name: filled, aks }))));
    },
    [`POST ${CLUSTERS}/impersonation-service-account`]: (request) => {
      fieldsOf(request, { provider: z.literal('aks') });
      return reply({ id: IMPERSONATION_ACCOUNT_ID, email: 'impersonator@castai.invalid' });
    },
    [`GET ${CLUSTERS}/:id`]: (_request, id) => {
      const cluster = registrations.get(id);
      if (!cluster) throw clusterNotFound();
      if (!cluster.isArchived && registrations.denies(id)) return clusterNotFound().reply;
      return reply(registrations.visible(id));
    },
    [`POST ${CLUSTERS}/:id`]: on((request, cluster) => {
      const body = updateOf(request, updateSchema, cluster, READ_ONLY);
      const { credentials, aks } = body as z.infer<typeof updateSchema>;
      if (credentials !== undefined) {
        const fields = bodyOf({ body: JSON.parse(credentials) }, credentialsSchema);
        if (!hasAccess(world, cluster, fields))
          throw castaiError(400, 'Forbidden', [{ field: 'credentials', description: NO_ACCESS }]);
        cluster.credentials = { id: randomUUID(), acceptedAt: clock.now(), fields };
        cluster.failure = undefined;
        cluster.disconnection = undefined;
      }
      // Whether CAST AI keeps what an update leaves out is unknown, so this assumes that it does not.
      const { region, subscriptionId, nodeResourceGroup } = cluster.aks;
      if (aks) cluster.aks = { region, subscriptionId, nodeResourceGroup, ...aks };
      return reply(world.viewOf(cluster));
    }),
    [`POST ${CLUSTERS}/:id/token`]: on((_request, cluster) => {
      const token = newSecret('cluster-token');
      cluster.tokens.push(token);
      return reply({ token });
    }),
    [`POST ${CLUSTERS}/:id/reconcile`]: on((_request, cluster) => {
      if (cluster.credentials && hasAccess(world, cluster, cluster.credentials.fields))
        cluster.failure = undefined;
    }),
    [`POST ${CLUSTERS}/:id/disconnect`]: on((request, cluster) => {
      const shape = { deleteProvisionedNodes: z.boolean(), keepKubernetesResources: z.literal(true) };
      const deletesNodes = fieldsOf(request, shape).deleteProvisionedNodes;
      cluster.disconnection = { endsAt: clock.after(world.seconds.disconnect), deletesNodes };
      return reply(world.viewOf(cluster));
    }),
    [`DELETE ${CLUSTERS}/:id`]: on((_request, cluster) => {
      const { status } = world.statusOf(cluster);
      if (cluster.credentials && !['deleted', 'failed'].includes(status))
        throw castaiError(400, 'cluster must be disconnected first');
      cluster.isArchived = true;
      return NO_CONTENT;
    }),
    [`POST ${OMNI}`]: (request, target) => {
      if (!target.endsWith(':register') || request.path.includes('%3A')) throw castaiError(404, 'Not Found');
      return registerOmni(request, target.replace(':register', ''));
    },
    [`GET ${OMNI}`]: on((_request, { id, omni }) => {
      if (!omni) throw castaiError(404, 'omni cluster not found');
      return reply({ id, status: omni });
    }),
    [`DELETE ${OMNI}`]: on((_request, cluster) => {
      cluster.omni = undefined;
    }),
  };
}

/** Names are not unique: every call makes a cluster. */
export function register(world: World, { name, aks }: Pick<Registration, 'name' | 'aks'>): Registration {
  const cluster: Registration = {
    id: randomUUID(),
    name,
    aks,
    createdAt: world.clock.now(),
    tokens: [],
    configurations: [
      { id: randomUUID(), name: 'castai-initial', default: true, version: 1, subnets: ['initial'] },
    ],
    templates: [{ name: 'default-by-castai', isDefault: true, isEnabled: true, shouldTaint: false }],
    templateVersion: 1,
    policies: {
      enabled: false,
      clusterLimits: { enabled: true, cpu: { minCores: 1, maxCores: 100 } },
      nodeDownscaler: {
        enabled: true,
        evictor: { enabled: false, cycleInterval: '5m10s', status: 'Unknown' },
      },
      spotInstances: { enabled: false },
    },
    scalingPolicies: [
      { id: randomUUID(), name: 'balanced', isDefault: true, applyType: 'DEFERRED' },
      { id: randomUUID(), name: 'readonly', isReadonly: true, applyType: 'DEFERRED' },
    ],
  };
  world.registrations.save({ ...cluster, listedFrom: world.listedFrom() });
  return cluster;
}

/** An identity that the simulated directory does not know is accepted, so that a spec can bring its own. */
function hasAccess(world: World, { aks }: Registration, fields: Record<string, string>): boolean {
  const application = world.applications.all().find(({ appId }) => appId === fields.clientId);
  const identity = resourcesOfType(world, 'userAssignedIdentities').find(
    ({ properties }) => properties.clientId === fields.clientId,
  );
  if (!application && !identity) return true;

  const isFederated = resourcesOfType(world, 'federatedIdentityCredentials').some(
    ({ path, properties }) =>
      path.startsWith(`${identity?.path}/`) && properties.subject === IMPERSONATION_ACCOUNT_ID,
  );
  const canSignIn = application
    ? application.passwords.some(({ secretText }) => secretText === fields.clientSecret)
    : isFederated && identity?.properties.principalId === fields.federationId;
  const principalId = application?.principal?.id ?? identity?.properties.principalId;
  const nodeGroup =
    `/subscriptions/${aks.subscriptionId}/resourceGroups/${aks.nodeResourceGroup}`.toLowerCase();
  const grant = resourcesOfType(world, 'roleAssignments').find(
    (assignment) => scopeOf(assignment) === nodeGroup && assignment.properties.principalId === principalId,
  );
  return canSignIn && grant !== undefined && world.hasPassed(world.seconds.permissions, grant.createdAt);
}
