/** The application and service principal behind `authentication_method: client_secret`. */
import * as z from 'zod';
import { SlipwayError, type Progress } from '../../../sdk/core.ts';
import { unconfirmedAbsence } from '../absence.ts';
import { graph } from '../api/azure.ts';
import { accessToken, azureAccount, subjectOf } from '../api/entra.ts';
import { accepted, ifFound, listing, maybeList, maybeText, type Rejection } from '../api/rest.ts';
import { atOnce, ensuring, noGoal } from '../ensuring.ts';
import type { State } from '../state.ts';
import { UUID } from '../spec/fields.ts';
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

/** Graph denies a new object until it has reached the replica that answers. */
export function isReplicating({ status, message }: Rejection): boolean {
  return status === 404 || /does not reference a valid application|must in the local tenant/i.test(message);
}

export function ownApplication({ state }: Session): NonNullable<State['application']> {
  if (state.application) return state.application;
  throw new SlipwayError(
    'vendor',
    'The application for CAST AI is gone. Apply the manifest to make a new one.',
  );
}

/** By its stored id or else by our marker, which also mends ids that an earlier release stored wrongly. */
export async function findApplication(session: Session): Promise<Application | undefined> {
  const { application, isCreatingApplication } = session.state;
  if (!application && !isCreatingApplication) return undefined;
  const path = application && UUID.test(application.id) ? `/applications/${application.id}` : undefined;
  const filter = `tags/any(t:t eq '${markerTag(session)}')`;
  const found =
    (path === undefined
      ? undefined
      : await ifFound(graph(session, { method: 'GET', path }, applicationSchema))) ??
    (await search(session, '/applications', filter, applicationSchema))[0];
  if (found && (found.id !== application?.id || found.appId !== application.clientId))
    await rememberApplication(session, found);
  return found;
}

export function applicationAbsence(session: Session, isFound: boolean): Promise<Progress | undefined> {
  return unconfirmedAbsence(
    session,
    `The application ${session.state.application?.id ?? 'for CAST AI'}`,
    isFound,
  );
}

export async function findPrincipal(session: Session): Promise<string | undefined> {
  const application = ownApplication(session);
  const { clientId, principalId } = application;
  if (principalId && UUID.test(principalId)) {
    const known = await ifFound(
      graph(session, { method: 'GET', path: `/servicePrincipals/${principalId}` }, objectSchema),
    );
    if (known) return known.id;
  }
  const [found] = await search(session, '/servicePrincipals', `appId eq '${clientId}'`, objectSchema);
  if (found) await session.saveState({ application: { ...application, principalId: found.id } });
  return found?.id;
}

export const createApplication = ensuring({
  goal: noGoal,
  // Names are not unique in Graph, so sending again would make a second one.
  lagSeconds: Infinity,
  async isMet(context) {
    const isFound = (await findApplication(context)) !== undefined;
    if (isFound) await applicationAbsence(context, true);
    return isFound;
  },
  async send(context) {
    const doubt = context.state.application && (await applicationAbsence(context, false));
    if (doubt) return doubt;
    const body = {
      displayName: applicationName(context.spec),
      tags: [markerTag(context)],
      ...(await ownersBinding(context)),
    };
    await context.saveState({ application: undefined, isCreatingApplication: true });
    const made = await context.send(() =>
      graph(context, { method: 'POST', path: '/applications', body }, applicationSchema),
    );
    await rememberApplication(context, made);
    return undefined;
  },
});

export const createPrincipal = ensuring({
  goal: noGoal,
  isMet: async (context) => (await findPrincipal(context)) !== undefined,
  async send(context) {
    const application = ownApplication(context);
    const body = {
      appId: application.clientId,
      appRoleAssignmentRequired: false,
      ...(await ownersBinding(context)),
    };
    const { id } = await context.send(() =>
      graph(context, { method: 'POST', path: '/servicePrincipals', body }, objectSchema),
    );
    await context.saveState({ application: { ...application, principalId: id } });
  },
  passing: (refusal) => isReplicating(refusal) || refusal.status === 409,
});

/** Owners that somebody else added stay. */
export const setOwners = atOnce(noGoal, async (context) => {
  const application = ownApplication(context);
  const wanted = await ownersOf(context);
  const dropped = application.owners.filter((owner) => !includesId(wanted, owner));
  for (const object of [`/applications/${application.id}`, `/servicePrincipals/${application.principalId}`]) {
    const owners = z.object({ value: listing(objectSchema) });
    const present = (await graph(context, { method: 'GET', path: `${object}/owners` }, owners)).value.map(
      ({ id }) => id,
    );
    for (const owner of wanted.filter((id) => !includesId(present, id))) {
      const body = { '@odata.id': linkTo(context, owner) };
      await context.send(() =>
        graph(context, { method: 'POST', path: `${object}/owners/$ref`, body }, accepted),
      );
    }
    for (const owner of dropped.filter((id) => includesId(present, id))) {
      await context.send(() =>
        graph(context, { method: 'DELETE', path: `${object}/owners/${owner}/$ref` }, accepted),
      );
    }
  }
  await context.saveState({ application: { ...application, owners: context.spec.azuread_owners ?? [] } });
});

function rememberApplication(session: Session, { id, appId }: Application): Promise<void> {
  const application = {
    owners: session.spec.azuread_owners ?? [],
    ...session.state.application,
    id,
    clientId: appId,
  };
  return session.saveState({ application, isCreatingApplication: undefined });
}

/** The caller is always one: with Application.ReadWrite.OwnedBy it could not go on otherwise. */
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

/** Each filter matches one object at most, so there is no second page. */
async function search<T>(session: Session, path: string, filter: string, item: z.ZodType<T>): Promise<T[]> {
  return (
    await graph(
      session,
      { method: 'GET', path, query: { $filter: filter } },
      z.object({ value: listing(item) }),
    )
  ).value;
}
