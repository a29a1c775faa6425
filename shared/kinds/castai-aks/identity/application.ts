/** The application, its service principal and its secret, behind `authentication_method: client_secret`. */
import * as z from 'zod';
import { accepted, type ApiRequest } from '../../../sdk/api-client.ts';
import { done, SlipwayError, TransientError, type Progress } from '../../../sdk/core.ts';
import { missing } from '../../../sdk/ensure.ts';
import { hasStatus, isRejection } from '../../../sdk/rejections.ts';
import { maybeList, maybeText, nullableList } from '../../../sdk/response-fields.ts';
import { azureAccount, callerId, distinctIds, graph, includesId } from '../api/azure.ts';
import { ensure, forgetSecrets, immediate, renewalGoal, unconfirmedAbsence } from '../ensure.ts';
import { UUID } from '../spec/fields.ts';
import type { Session, State, StepContext } from '../types.ts';
import { applicationName } from './resources.ts';

/** The vault's name for the credentials that CAST AI last accepted. */
export const ACCEPTED_CREDENTIALS = 'accepted-credentials';
const LABEL = 'Made by Slipway for CAST AI';

const objectSchema = z.object({ id: z.string() });
const passwordSchema = z.object({ keyId: z.string(), secretText: z.string().min(1) });
const applicationSchema = objectSchema.extend({
  appId: z.string(),
  passwordCredentials: maybeList(
    z.object({ keyId: z.string(), displayName: maybeText, endDateTime: maybeText }),
  ),
});
type Application = z.infer<typeof applicationSchema>;

const vaultName = (keyId: string): string => `client-secret:${keyId}`;
const markerTag = ({ marker }: Session): string => `slipway:${marker}`;

/** Graph denies that a new object exists until it has reached the replica that serves the request. */
function isReplicating(error: unknown): boolean {
  const denial = /does not reference a valid application|must in the local tenant/i;
  return isRejection(error) && (error.status === 404 || denial.test(error.message));
}

function ownApplication({ state }: Session): NonNullable<State['application']> {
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
  const filter = `tags/any(t:t eq '${markerTag(session)}')`;
  const found = await findObject(session, 'applications', application?.id, filter, applicationSchema);
  if (found && (found.id !== application?.id || found.appId !== application.clientId))
    await saveApplication(session, found);
  return found;
}

function applicationAbsence(session: Session, isFound: boolean): Promise<Progress | undefined> {
  const subject = `The application ${session.state.application?.id ?? 'for CAST AI'}`;
  return unconfirmedAbsence(session, subject, isFound);
}

export async function findPrincipal(session: Session): Promise<string | undefined> {
  const application = ownApplication(session);
  const { clientId, principalId } = application;
  const filter = `appId eq '${clientId}'`;
  const found = await findObject(session, 'servicePrincipals', principalId, filter, objectSchema);
  if (found && found.id !== principalId)
    await session.saveState({ application: { ...application, principalId: found.id } });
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
    const made = await context.send(() => graph(context).post(['applications'], applicationSchema, body));
    return saveApplication(context, made);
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
    const { id } = await context.send(() => graph(context).post(['servicePrincipals'], objectSchema, body));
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
    const present = (await graph(context).get(path, pageOf(objectSchema))).value.map(({ id }) => id);
    for (const owner of wanted.filter((id) => !includesId(present, id)))
      await sendLink({ method: 'POST', path, body: { '@odata.id': linkTo(context, owner) } });
    for (const owner of dropped.filter((id) => includesId(present, id)))
      await sendLink({ method: 'DELETE', path: [...path, owner] });
  }
  await context.saveState({ application: { ...application, owners: context.spec.azuread_owners ?? [] } });
});

export function clientSecret({ state, vault }: Session): string | undefined {
  const keyId = state.application?.password?.keyId;
  return keyId && vault.get(vaultName(keyId));
}

/** When the secret that we hold expires. Undefined if we hold none that the application has. */
export function secretExpiry(session: Session, { passwordCredentials }: Application): number | undefined {
  const password = passwordCredentials.find(
    ({ keyId }) => keyId === session.state.application?.password?.keyId,
  );
  return password && clientSecret(session) ? Date.parse(password.endDateTime) || Infinity : undefined;
}

/** The ids of Slipway's secrets that are neither the newest nor the one that CAST AI has. */
export function straySecrets({ state, vault }: Session, { passwordCredentials }: Application): string[] {
  const isAtCastai = (keyId: string): boolean => {
    const secret = vault.get(vaultName(keyId));
    return secret !== undefined && (vault.get(ACCEPTED_CREDENTIALS) ?? '').includes(JSON.stringify(secret));
  };
  return passwordCredentials
    .filter(({ displayName }) => displayName === LABEL)
    .map(({ keyId }) => keyId)
    .filter((keyId) => keyId !== state.application?.password?.keyId && !isAtCastai(keyId));
}

/**
 * Graph shows a secret once, so a crash can leave one that nobody holds. Each is labelled as Slipway's, and any
 * such that is neither the newest nor the one at CAST AI is revoked.
 */
export const createSecret = immediate(
  { goal: renewalGoal, retryOn: isReplicating },
  async (context, { renew }) => {
    const { stepId, clock } = context;
    if (ownApplication(context).password?.stepId === stepId) return;
    const application = await readApplication(context);
    if (!renew && (secretExpiry(context, application) ?? 0) > clock.now()) return;

    await revokeStrays(context, application);
    const path = ['applications', application.id, 'addPassword'];
    const body = { passwordCredential: { displayName: LABEL } };
    const { keyId, secretText } = await context.send(() => graph(context).post(path, passwordSchema, body));
    await context.vault.put(vaultName(keyId), secretText);
    await context.saveState({ application: { ...ownApplication(context), password: { keyId, stepId } } });
  },
);

export const revokeSecrets = immediate({}, async (context) =>
  revokeStrays(context, await readApplication(context)),
);

async function revokeStrays(context: StepContext, application: Application): Promise<void> {
  const path = ['applications', application.id, 'removePassword'];
  for (const keyId of straySecrets(context, application)) {
    await forgetSecrets(context, [vaultName(keyId)]);
    await context.send(() => graph(context).write('POST', path, { keyId }));
  }
}

async function readApplication(session: Session): Promise<Application> {
  const application = await findApplication(session);
  if (!application) throw new TransientError('Microsoft Graph does not show the application for CAST AI.');
  return application;
}

/** Its service principal and its secrets go with it. Returns `pending` until it is sure that it is gone. */
export async function removeApplication(context: StepContext): Promise<Progress | void> {
  const application = await findApplication(context);
  const unconfirmed = await applicationAbsence(context, application !== undefined);
  if (unconfirmed) return unconfirmed;
  if (application) {
    const secrets = application.passwordCredentials.map(({ keyId }) => vaultName(keyId));
    await forgetSecrets(context, secrets);
    await context.send(() => graph(context).write('DELETE', ['applications', application.id]));
  }
  return context.saveState({ application: undefined, isCreatingApplication: undefined });
}

function saveApplication(session: Session, { id, appId }: Application): Promise<void> {
  const owners = session.spec.azuread_owners ?? [];
  const application = { owners, ...session.state.application, id, clientId: appId };
  return session.saveState({ application, isCreatingApplication: undefined });
}

/** The caller is always an owner: with Application.ReadWrite.OwnedBy it could not go on otherwise. */
async function ownersOf(session: Session): Promise<string[]> {
  const caller = await callerId(session);
  return distinctIds([...(caller ? [caller] : []), ...(session.spec.azuread_owners ?? [])]);
}

async function ownersBinding(session: Session): Promise<object> {
  return { 'owners@odata.bind': (await ownersOf(session)).map((owner) => linkTo(session, owner)) };
}

function linkTo(session: Session, objectId: string): string {
  return `${azureAccount(session).graph_endpoint.replace(/\/+$/, '')}/directoryObjects/${objectId}`;
}

/** By its id, or else by a filter that matches one object at most, so that there is no second page. */
async function findObject<T>(
  session: Session,
  type: string,
  id: string | undefined,
  $filter: string,
  item: z.ZodType<T>,
): Promise<T | undefined> {
  const byId = id !== undefined && UUID.test(id) ? await graph(session).find([type, id], item) : undefined;
  return byId ?? (await graph(session).get([type], pageOf(item), { $filter })).value[0];
}

function pageOf<T>(item: z.ZodType<T>): z.ZodType<{ value: T[] }> {
  return z.object({ value: nullableList(item) });
}
