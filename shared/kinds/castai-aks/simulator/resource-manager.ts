/** Azure Resource Manager: roles, their assignments, managed identities, and AKS clusters. */
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { digestOf } from '../../../sdk/core.ts';
import type { Handler, Rejection, Routes, VendorRequest } from '../../../sdk/simulator/index.ts';
import { admitAzure } from './entra.ts';
import { kubeconfigOf } from './kubernetes.ts';
import { azureError, fieldsOf, mounted, NO_CONTENT, reply } from './replies.ts';
import { textMapSchema, type Kubernetes, type Resource, type World } from './world.ts';

const GROUP = '/subscriptions/:subscription/resourceGroups/:group';
const IDENTITY = `${GROUP}/providers/Microsoft.ManagedIdentity/userAssignedIdentities/:name`;
const ASSIGNMENT = 'providers/Microsoft.Authorization/roleAssignments/:guid';
const AKS = `${GROUP}/providers/Microsoft.ContainerService/managedClusters/:name`;
const API_VERSIONS: Record<string, string> = {
  Authorization: '2022-04-01',
  ManagedIdentity: '2023-01-31',
  ContainerService: '2024-09-01',
};

const ROLE_ERRORS = {
  RoleDefinitionWithSameNameExists: [
    409,
    'A custom role with the same name already exists in this directory.',
  ],
  RoleScopeBeingRemovedContainsAssignments: [409, 'A scope that is being removed has assignments.'],
  RoleDefinitionDoesNotExist: [400, 'The specified role definition does not exist.'],
  RoleAssignmentScopeNotAssignableToRoleDefinition: [400, 'The role cannot be assigned at this scope.'],
  RoleAssignmentExists: [409, 'The role assignment already exists.'],
  RoleDefinitionHasAssignments: [409, 'The role is still assigned.'],
} as const;

const roleSchema = z.object({
  roleName: z.string(),
  type: z.literal('CustomRole'),
  permissions: z.array(z.looseObject({ actions: z.array(z.string()) })),
  assignableScopes: z.array(z.string()).min(1),
});
const assignmentSchema = z.object({
  roleDefinitionId: z.string(),
  principalId: z.string(),
  principalType: z.string().optional(),
});
const federationSchema = z.object({
  issuer: z.url(),
  subject: z.string(),
  audiences: z.array(z.string()).length(1),
});

type Contents = Pick<Resource, 'properties' | 'location' | 'tags'>;

export function resourcesOfType(world: World, type: string): Resource[] {
  return world.resources.all().filter(({ path }) => path.split('/').at(-2) === type.toLowerCase());
}

export function scopeOf({ path }: Pick<Resource, 'path'>): string {
  return path.slice(0, path.lastIndexOf('/providers/'));
}

const lastSegment = (id: unknown): string => String(id).toLowerCase().split('/').at(-1) ?? '';
const pathOf = ({ path }: VendorRequest): string => decodeURIComponent(path).toLowerCase();
const propertiesOf = <T>(request: VendorRequest, properties: z.ZodType<T>): T =>
  fieldsOf(request, { properties }).properties;

export function resourceManagerRoutes(world: World): Routes {
  const { resources, clock, seconds } = world;
  const at = (path: string): Resource | undefined => resources.get(digestOf(path));
  const roles = (): Resource[] => resourcesOfType(world, 'roleDefinitions');
  const assignmentsOf = (role: string): Resource[] =>
    resourcesOfType(world, 'roleAssignments').filter(
      ({ properties }) => lastSegment(properties.roleDefinitionId) === lastSegment(role),
    );

  function resource(
    route: string,
    accept: (request: VendorRequest, path: string) => Contents,
    beforeDelete?: (path: string) => void,
  ): Routes {
    const put: Handler = (request) => {
      const path = pathOf(request);
      const contents = accept(request, path);
      const before = at(path);
      resources.save({ id: digestOf(path), path, createdAt: before?.createdAt ?? clock.now(), ...contents });
      return reply({ id: path, ...contents }, before ? 200 : 201);
    };
    const remove: Handler = (request) => {
      const path = pathOf(request);
      if (!at(path)) return NO_CONTENT;
      beforeDelete?.(path);
      for (const { id } of resources.all().filter((other) => `${other.path}/`.startsWith(`${path}/`)))
        resources.remove(id);
      return reply();
    };
    const get: Handler = (request) => {
      const { path, location, tags, properties } = at(pathOf(request)) ?? missing(request.path);
      return reply({ id: path, location, tags, properties });
    };
    return { [`GET ${route}`]: get, [`PUT ${route}`]: put, [`DELETE ${route}`]: remove };
  }

  function acceptRole(request: VendorRequest, path: string): Contents {
    const properties = propertiesOf(request, roleSchema);
    const others = roles().filter((role) => role.path !== path);
    if (others.some((role) => role.properties.roleName === properties.roleName))
      throw roleError('RoleDefinitionWithSameNameExists');
    const scopes = properties.assignableScopes.map((scope) => scope.toLowerCase());
    if (assignmentsOf(path).some((assignment) => !scopes.includes(scopeOf(assignment))))
      throw roleError('RoleScopeBeingRemovedContainsAssignments');
    return { properties };
  }

  function acceptAssignment(request: VendorRequest, path: string): Contents {
    const properties = propertiesOf(request, assignmentSchema);
    const { roleDefinitionId, principalId, principalType } = properties;
    const role = roles().find((other) => lastSegment(other.path) === lastSegment(roleDefinitionId));
    if (!role || !world.hasPassed(seconds.replication, role.createdAt))
      throw roleError('RoleDefinitionDoesNotExist');
    const { assignableScopes } = roleSchema.parse(role.properties);
    if (!assignableScopes.some((scope) => scope.toLowerCase() === scopeOf({ path })))
      throw roleError('RoleAssignmentScopeNotAssignableToRoleDefinition');
    const principal =
      world.applications.all().find((application) => application.principal?.id === principalId)?.principal ??
      resourcesOfType(world, 'userAssignedIdentities').find(
        (identity) => identity.properties.principalId === principalId,
      );
    // A new principal takes time to replicate. Giving `principalType` shortens that wait.
    if (!principal || !world.hasPassed(seconds.replication * (principalType ? 2 : 60), principal.createdAt)) {
      throw azureError(400, 'PrincipalNotFound', `Principal ${principalId} does not exist in the directory.`);
    }
    const isDuplicate = (other: Resource): boolean =>
      other.path !== path &&
      scopeOf(other) === scopeOf({ path }) &&
      other.properties.principalId === principalId;
    if (assignmentsOf(roleDefinitionId).some(isDuplicate)) throw roleError('RoleAssignmentExists');
    return { properties };
  }

  function aks(name: string): Kubernetes {
    const cluster = world.aks(name);
    return cluster.aks.isGone ? missing(name) : cluster;
  }

  const credentials =
    (isAdmin: boolean): Handler =>
    ({ headers }, _subscription, _group, name) => {
      const kubeconfig = kubeconfigOf(`http://${headers.host}`, aks(name).id, isAdmin);
      const value = Buffer.from(kubeconfig).toString('base64');
      return reply({ kubeconfigs: [{ name: isAdmin ? 'clusterAdmin' : 'clusterUser', value }] });
    };

  return mounted('', admit, {
    ...resource(`${GROUP}/providers/Microsoft.Authorization/roleDefinitions/:guid`, acceptRole, (path) => {
      if (assignmentsOf(path).length > 0) throw roleError('RoleDefinitionHasAssignments');
    }),
    ...resource(`${GROUP}/${ASSIGNMENT}`, acceptAssignment),
    ...resource(`/subscriptions/:subscription/${ASSIGNMENT}`, acceptAssignment),
    ...resource(IDENTITY, (request, path) => ({
      ...fieldsOf(request, { location: z.string().min(1), tags: textMapSchema.optional() }),
      properties: at(path)?.properties ?? { clientId: randomUUID(), principalId: randomUUID() },
    })),
    ...resource(`${IDENTITY}/federatedIdentityCredentials/:credential`, (request, path) => {
      if (!at(path.split('/').slice(0, -2).join('/'))) missing(path);
      if (!/^[a-z0-9][\w-]{2,119}$/.test(lastSegment(path)))
        throw azureError(400, 'BadRequest', "The credential's name is invalid.");
      return { properties: propertiesOf(request, federationSchema) };
    }),
    [`GET ${AKS}`]: (_request, _subscription, _group, name) => {
      const { location, nodeResourceGroup, podCidr = '10.244.0.0/16' } = aks(name).aks;
      const networkProfile = { podCidr, serviceCidr: '10.0.0.0/16' };
      const properties = { fqdn: `${name}.aks.invalid`, nodeResourceGroup, networkProfile };
      return reply({ name, location, properties });
    },
    [`POST ${AKS}/listClusterUserCredential`]: credentials(false),
    [`POST ${AKS}/listClusterAdminCredential`]: credentials(true),
  });
}

function admit(request: VendorRequest): void {
  admitAzure(request);
  const provider = Object.keys(API_VERSIONS).find((name) => request.path.includes(`/Microsoft.${name}/`));
  const expected = provider && API_VERSIONS[provider];
  if (request.query.get('api-version') !== expected)
    throw azureError(400, 'InvalidApiVersionParameter', `Use api-version ${expected}.`);
}

function roleError(code: keyof typeof ROLE_ERRORS): Rejection {
  const [status, message] = ROLE_ERRORS[code];
  return azureError(status, code, message);
}

function missing(what: string): never {
  throw azureError(404, 'ResourceNotFound', `The resource '${what}' was not found.`);
}
