/** The application and service principal behind `authentication_method: client_secret`. */
import * as z from 'zod';
import { accepted, type ApiRequest } from '../../../sdk/api-client.ts';
import { done, SlipwayError, type Progress } from '../../../sdk/core.ts';
import { missing } from '../../../sdk/ensure.ts';
import { hasStatus, isRejection } from '../../../sdk/rejections.ts';
import { maybeList, maybeText, nullableList } from '../../../sdk/response-fields.ts';
import { unconfirmedAbsence } from '../absence.ts';
import { graph } from '../api/azure.ts';
import { accessToken, azureAccount, subjectOf } from '../api/entra.ts';
import { ensure, immediate } from '../ensure.ts';
import { UUID } from '../spec/fields.ts';
import type { State } from '../state.ts';
import type { Session } from '../types.ts';
import { applicationName, distinctIds, includesId } from './names.ts';

const objectSchema = z.object({ id: z.string() });
const applicationSchema = objectSchema.extend({
  appId: z.string(),
  passwordCredentials: maybeList(
    z.object({ keyId: z.string(), displayName: maybeText, endDateTime: maybeText }),
  ),
});
export type Application = z.infer<typeof applicationSchema>;

const markerTag = ({ marker }: Session): string => `slipway:${marker}`;

/** Graph denies that a new object exists until it has reached the replica that serves the request. */
export function isReplicating(error: unknown): boolean {
  const denial = /does not reference a valid application|must in the local tenant/i;
  return isRejection(error) && (error.status === 404 || denial.test(error.message));
}

export function ownApplication({ state }: Session): NonNullable<State['application']> {
  if (state.application) return state.application;
  throw new SlipwayError(
    'vendor',
    'The application for CAST AI is gone. Apply the manifest to make a new one.',
  );
}

/** By its stored id or else by our marker, which also repairs ids that an earlier release stored wrongly. */
export async function findApplication(session: Session): Promise<Application | undefined> {
  const { application, isCreatingApplication } = session.state;
  if (!application && !isCreatingApplication) return undefined;
  const found =
    (await findById(session, 'applications', application?.id, applicationSchema)) ??
    (await findByFilter(
      session,
      'applications',
      `tags/any(t:t eq '${markerTag(session)}')`,
      applicationSchema,
    ));
  if (found && (found.id !== application?.id || found.appId !== application.clientId))
    await saveApplication(session, found);
  return found;
}

export function applicationAbsence(session: Session, isFound: boolean): Promise<Progress | undefined> {
  const subject = `The application ${session.state.application?.id ?? 'for CAST AI'}`;
  return unconfirmedAbsence(session, subject, isFound);
}

export async function findPrincipal(session: Session): Promise<string | undefined> {
  const application = ownApplication(session);
  const { clientId, principalId } = application;
  const known = await findById(session, 'servicePrincipals', principalId, objectSchema);
  if (known) return known.id;
  const found = await findByFilter(session, 'servicePrincipals', `appId eq '${clientId}'`, objectSchema);
  if (found) await session.saveState({ application: { ...application, principalId: found.id } });
  return found?.id;
}

export const createApplication = ensure({
  vendor: 'Microsoft Graph',
  // Names are not unique in Graph, so sending again would make a second one.
  lagSeconds: Infinity,
  async poll(context) {
    if (!(await findApplication(context))) return missing('the application');
    await applicationAbsence(context, true);
    return done;
  },
  async send(context) {
    const unconfirmed = context.state.application && (await applicationAbsence(context, false));
    if (unconfirmed) return unconfirmed;
    const owners = await ownersBinding(context);
    const body = { displayName: applicationName(context.spec), tags: [markerTag(context)], ...owners };
    await context.saveState({ application: undefined, isCreatingApplication: true });
    const request = { method: 'POST', path: ['applications'], body } as const;
    return saveApplication(
      context,
      await context.send(() => graph(context).call(request, applicationSchema)),
    );
  },
});

export const createPrincipal = ensure({
  vendor: 'Microsoft Graph',
  poll: async (context) =>
    (await findPrincipal(context)) === undefined ? missing('the service principal') : done,
  async send(context) {
    const application = ownApplication(context);
    const owners = await ownersBinding(context);
    const body = { appId: application.clientId, appRoleAssignmentRequired: false, ...owners };
    const request = { method: 'POST', path: ['servicePrincipals'], body } as const;
    const { id } = await context.send(() => graph(context).call(request, objectSchema));
    await context.saveState({ application: { ...application, principalId: id } });
  },
  retryOn: (error) => isReplicating(error) || hasStatus(error, 409),
});

/** Owners that somebody else added stay. */
export const setOwners = immediate({}, async (context) => {
  const application = ownApplication(context);
  const wanted = await ownersOf(context);
  const dropped = application.owners.filter((owner) => !includesId(wanted, owner));
  const sendLink = (request: ApiRequest): Promise<unknown> =>
    context.send(() => graph(context).call({ ...request, suffix: '/$ref' }, accepted));
  for (const path of [
    ['applications', application.id, 'owners'],
    ['servicePrincipals', String(application.principalId), 'owners'],
  ]) {
    const present = (await list(context, path, objectSchema)).map(({ id }) => id);
    for (const owner of wanted.filter((id) => !includesId(present, id)))
      await sendLink({ method: 'POST', path, body: { '@odata.id': linkTo(context, owner) } });
    for (const owner of dropped.filter((id) => includesId(present, id)))
      await sendLink({ method: 'DELETE', path: [...path, owner] });
  }
  await context.saveState({ application: { ...application, owners: context.spec.azuread_owners ?? [] } });
});

function saveApplication(session: Session, { id, appId }: Application): Promise<void> {
  const owners = session.spec.azuread_owners ?? [];
  const application = { owners, ...session.state.application, id, clientId: appId };
  return session.saveState({ application, isCreatingApplication: undefined });
}

/** The caller is always an owner: with Application.ReadWrite.OwnedBy it could not go on otherwise. */
async function ownersOf(session: Session): Promise<string[]> {
  const caller = subjectOf(await accessToken(session, new URL(azureAccount(session).graph_endpoint).origin));
  return distinctIds([...(caller ? [caller] : []), ...(session.spec.azuread_owners ?? [])]);
}

async function ownersBinding(session: Session): Promise<object> {
  return { 'owners@odata.bind': (await ownersOf(session)).map((owner) => linkTo(session, owner)) };
}

function linkTo(session: Session, objectId: string): string {
  return `${azureAccount(session).graph_endpoint.replace(/\/+$/, '')}/directoryObjects/${objectId}`;
}

async function findById<T>(
  session: Session,
  type: string,
  id: string | undefined,
  item: z.ZodType<T>,
): Promise<T | undefined> {
  return id !== undefined && UUID.test(id) ? graph(session).find([type, id], item) : undefined;
}

/** Each filter matches one object at most, so there is no second page. */
async function findByFilter<T>(
  session: Session,
  type: string,
  $filter: string,
  item: z.ZodType<T>,
): Promise<T | undefined> {
  return (await list(session, [type], item, { $filter }))[0];
}

async function list<T>(
  session: Session,
  path: string[],
  item: z.ZodType<T>,
  query?: ApiRequest['query'],
): Promise<T[]> {
  return (await graph(session).get(path, z.object({ value: nullableList(item) }), query)).value;
}
