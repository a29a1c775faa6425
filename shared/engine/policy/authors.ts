/** Finds a change's authors: everyone who has requested it. None of them may approve it. */
import type { OperationRecord } from '../../store/records.ts';
import type { Runtime } from '../runtime.ts';

const OPERATIONS_SEARCHED = 100;

/** Identity Center names the session after its user under every role, and the user cannot choose another name. */
const IDENTITY_CENTER_USER = /^arn:[\w-]+:sts::\d+:assumed-role\/AWSReservedSSO_[^/]+\/(.+)$/;

export function isAmong(authors: string[], principal: string): boolean {
  return authors.some((author) => isSamePerson(author, principal));
}

/** A plain name, as CI gives one, stands for every user and session of that name. */
function isSamePerson(left: string, right: string): boolean {
  if (isPrincipal(left) && isPrincipal(right)) return personOf(left) === personOf(right);
  return plainNameOf(left) === plainNameOf(right);
}

function isPrincipal(text: string): boolean {
  return /^(arn|local|execution|rollout|schedule):/.test(text);
}

function plainNameOf(text: string): string {
  return text.replace(/^arn:.*\/|^local:/, '').toLowerCase();
}

export async function authorsOf(runtime: Runtime, request: OperationRecord): Promise<string[]> {
  const requests = [request, ...(await earlierAttempts(runtime, request))];
  const authors = requests.flatMap(({ requestedBy, onBehalfOf = requestedBy, coauthors = [] }) => [
    requestedBy,
    onBehalfOf,
    ...coauthors,
  ]);
  return [...new Set(authors)];
}

/** The operations that this one retries, and those that asked for the same since it last succeeded. */
async function earlierAttempts({ store }: Runtime, request: OperationRecord): Promise<OperationRecord[]> {
  const history = await store.operations.history(request.cluster, OPERATIONS_SEARCHED);
  const requests = await Promise.all(history.map(({ id }) => store.operations.get(id)));
  const attempts = [request];
  for (const [index, earlier] of requests.entries()) {
    if (!earlier || !attempts.some((later) => isRepeatOf(later, earlier))) continue;
    if (history[index]?.status === 'succeeded') break;
    attempts.push(earlier);
  }
  return attempts.slice(1);
}

function isRepeatOf(later: OperationRecord, { id, request, manifest }: OperationRecord): boolean {
  return later.continues === id || (later.request.verb === request.verb && later.manifest === manifest);
}

function personOf(principal: string): string {
  // An execution does not say who started it, so any two may be one person's.
  if (principal.startsWith('execution:')) return 'execution';
  const [, user] = IDENTITY_CENTER_USER.exec(principal) ?? [];
  return user === undefined ? principal : `identity-center:${user.toLowerCase()}`;
}
