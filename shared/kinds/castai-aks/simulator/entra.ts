/** Microsoft Entra ID: signing in, and the applications of Microsoft Graph. */
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { isoTime } from '../../../sdk/core.ts';
import { Rejection, type Reply, type Routes, type VendorRequest } from '../../../sdk/simulator/index.ts';
import { azureError, fieldsOf, mounted, NO_CONTENT, reply } from './replies.ts';
import { newSecret, type Application, type World } from './world.ts';

export const CALLER = {
  tenant_id: '7e4a4000-0000-4000-8000-000000000001',
  client_id: '7e4a4000-0000-4000-8000-000000000002',
  client_secret: 'sandbox-azure-secret-5d1c88e0-opens-nothing-real',
};
export const CALLER_OBJECT_ID = '7e4a4000-0000-4000-8000-000000000003';
const TWO_YEARS_MS = 730 * 86_400_000;
const INVALID_CLIENT = reply(
  { error: 'invalid_client', error_description: 'AADSTS7000215: Invalid client secret provided.' },
  401,
);

export function tokenFor(audience: string): string {
  const claims = Buffer.from(JSON.stringify({ aud: audience, oid: CALLER_OBJECT_ID })).toString('base64url');
  return `sandbox.${claims}.unsigned`;
}

export function admitAzure({ headers }: VendorRequest): void {
  if (headers.authorization === `Bearer ${tokenFor(`http://${headers.host}`)}`) return;
  throw azureError(
    401,
    'InvalidAuthenticationToken',
    'The access token is missing, or is for another audience.',
  );
}

export const loginRoutes: Routes = {
  'POST /login/:tenant/oauth2/v2.0/token': ({ body }, tenant) => {
    const form = new URLSearchParams(typeof body === 'string' ? body : '');
    const { tenant_id, ...client } = CALLER;
    const expected = { ...client, grant_type: 'client_credentials' };
    const audience = /^(.+)\/\.default$/.exec(form.get('scope') ?? '')?.[1];
    const isCaller = Object.entries(expected).every(([name, value]) => form.get(name) === value);
    if (tenant !== tenant_id || !audience || !isCaller) throw new Rejection(INVALID_CLIENT);
    return reply({ token_type: 'Bearer', expires_in: 3599, access_token: tokenFor(audience) });
  },
};

const ownerSchema = z
  .string()
  .regex(/\/directoryObjects\/[\w-]+$/)
  .transform((link) => link.slice(link.lastIndexOf('/') + 1));
const passwordSchema = z.object({ displayName: z.string().default('') });
const OWNERS = { 'owners@odata.bind': z.array(ownerSchema).default([]) };

export function graphRoutes(world: World): Routes {
  const { applications, clock } = world;
  const application = (id: string): Application => applications.get(id) ?? missing(id);
  const withPrincipal = (id: string): Application =>
    applications.all().find(({ principal }) => principal?.id === id) ?? missing(id);
  const filtered = ({ query }: VendorRequest, pattern: RegExp): string => {
    const value = pattern.exec(query.get('$filter') ?? '')?.[1];
    if (value === undefined)
      throw azureError(400, 'Request_UnsupportedQuery', 'The simulator does not know this filter.');
    return value;
  };

  function ownerRoutes(
    collection: string,
    find: (id: string) => Application,
    holder: (found: Application) => { owners: string[] },
  ): Routes {
    const edit = (id: string, change: (owners: string[]) => string[]): Reply => {
      const found = find(id);
      holder(found).owners = change(holder(found).owners);
      applications.save(found);
      return NO_CONTENT;
    };
    return {
      [`GET /${collection}/:id/owners`]: (_request, id) =>
        reply({ value: holder(find(id)).owners.map((owner) => ({ id: owner })) }),
      [`POST /${collection}/:id/owners/$ref`]: (request, id) =>
        edit(id, (owners) => [...owners, fieldsOf(request, { '@odata.id': ownerSchema })['@odata.id']]),
      [`DELETE /${collection}/:id/owners/:owner/$ref`]: (_request, id, owner) =>
        edit(id, (owners) => owners.filter((other) => other !== owner)),
    };
  }

  return mounted('/graph/v1.0', admitAzure, {
    'GET /applications': (request) => {
      const tag = filtered(request, /^tags\/any\(t:t eq '([^']*)'\)$/);
      const listed = applications.all().filter(({ listedFrom }) => listedFrom <= clock.now());
      return reply({ value: listed.filter(({ tags }) => tags.includes(tag)).map(view) });
    },
    'POST /applications': (request) => {
      const { 'owners@odata.bind': owners, ...given } = fieldsOf(request, {
        ...OWNERS,
        displayName: z.string().min(1).max(256),
        tags: z.array(z.string()).default([]),
      });
      const created = { ...given, id: randomUUID(), appId: randomUUID(), owners, passwords: [] };
      applications.save({ ...created, listedFrom: world.listedFrom() });
      return reply(view(created), 201);
    },
    'GET /applications/:id': (_request, id) => reply(view(application(id))),
    'DELETE /applications/:id': (_request, id) => {
      applications.remove(application(id).id);
      return NO_CONTENT;
    },
    'POST /applications/:id/addPassword': (request, id) => {
      const found = application(id);
      const { passwordCredential } = fieldsOf(request, { passwordCredential: passwordSchema });
      const endDateTime = isoTime(clock.now() + TWO_YEARS_MS);
      const secretText = newSecret('client-secret');
      const password = { ...passwordCredential, keyId: randomUUID(), endDateTime, secretText };
      applications.save({ ...found, passwords: [...found.passwords, password] });
      return reply(password);
    },
    'POST /applications/:id/removePassword': (request, id) => {
      const found = application(id);
      const { keyId } = fieldsOf(request, { keyId: z.string() });
      const passwords = found.passwords.filter((password) => password.keyId !== keyId);
      if (passwords.length === found.passwords.length)
        throw azureError(400, 'InvalidKeyId', 'No password has this keyId.');
      applications.save({ ...found, passwords });
      return NO_CONTENT;
    },
    'GET /servicePrincipals': (request) => {
      const wanted = filtered(request, /^appId eq '([^']*)'$/);
      const principal = applications.all().find(({ appId }) => appId === wanted)?.principal;
      return reply({ value: principal ? [{ id: principal.id }] : [] });
    },
    'POST /servicePrincipals': (request) => {
      const { appId, 'owners@odata.bind': owners } = fieldsOf(request, { ...OWNERS, appId: z.string() });
      const found = applications.all().find((candidate) => candidate.appId === appId);
      if (!found)
        throw azureError(
          400,
          'Request_BadRequest',
          `The appId '${appId}' does not reference a valid application object.`,
        );
      if (found.principal)
        throw azureError(409, 'Request_MultipleObjectsWithSameKeyValue', 'The service principal exists.');
      const principal = { id: randomUUID(), createdAt: clock.now(), owners };
      applications.save({ ...found, principal });
      return reply({ id: principal.id, appId }, 201);
    },
    'GET /servicePrincipals/:id': (_request, id) => reply({ id, appId: withPrincipal(id).appId }),
    ...ownerRoutes('applications', application, (found) => found),
    ...ownerRoutes('servicePrincipals', withPrincipal, (found) => found.principal ?? missing(found.id)),
  });
}

/** Graph shows a secret's text only when it is made. */
function view({ id, appId, displayName, tags, passwords }: Omit<Application, 'listedFrom'>): object {
  const passwordCredentials = passwords.map((password) => ({ ...password, secretText: null }));
  return { id, appId, displayName, tags, passwordCredentials };
}

function missing(id: string): never {
  throw azureError(404, 'Request_ResourceNotFound', `Resource '${id}' does not exist.`);
}
