/**
 * The token that the components log in with. CAST AI shows it once, and can neither list nor revoke it. So
 * each request is recorded before it is sent, and one whose token never reached the vault is reported as lost.
 */
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { isoTime } from '../../../sdk/core.ts';
import { hadNoEffect } from '../../../sdk/rejections.ts';
import { castai, clusterPath } from '../api/castai.ts';
import { forgetSecrets, immediate, renewalGoal } from '../ensure.ts';
import type { Session, State, StepContext } from '../types.ts';

/** The vault's name for the token that an imported cluster's agent had. */
export const INHERITED_TOKEN = 'cluster-token:inherited';

const tokenSchema = z.object({ token: z.string().min(1) });

type TokenRequest = State['tokens'][number];

const vaultName = ({ id }: TokenRequest): string => `cluster-token:${id}`;

/** The requests whose tokens the vault holds. The last one's is in use. */
function heldTokens({ state, vault }: Session): TokenRequest[] {
  return state.tokens.filter((request) => vault.get(vaultName(request)) !== undefined);
}

export function storedToken(session: Session): string | undefined {
  const request = heldTokens(session).at(-1);
  return session.vault.get(request ? vaultName(request) : INHERITED_TOKEN);
}

export function tokenHistory(session: Session): { requested_at: string; state: string }[] {
  const held = heldTokens(session);
  const stateOf = (request: TokenRequest): string => {
    if (request === held.at(-1)) return 'in-use';
    return request.isReplaced || held.includes(request) ? 'replaced' : 'lost';
  };
  return session.state.tokens.map((request) => ({
    requested_at: isoTime(request.requestedAt),
    state: stateOf(request),
  }));
}

export async function dropTokens(session: Session): Promise<void> {
  await forgetSecrets(session, [INHERITED_TOKEN, ...session.state.tokens.map(vaultName)]);
  await session.saveState({ tokens: [] });
}

export const issueToken = immediate({ goal: renewalGoal }, async (context, { renew }) => {
  const inUse = heldTokens(context).at(-1);
  if (!inUse || (renew && inUse.stepId !== context.stepId)) await requestToken(context);
  const old = heldTokens(context).slice(0, -1);
  if (old.length === 0) return;
  const tokens = context.state.tokens.map((each) =>
    old.includes(each) ? { ...each, isReplaced: true } : each,
  );
  await context.saveState({ tokens });
  await forgetSecrets(context, old.map(vaultName));
});

async function requestToken(context: StepContext): Promise<void> {
  const path = clusterPath(context, 'token');
  const earlier = context.state.tokens;
  const request = { id: randomUUID(), stepId: context.stepId, requestedAt: context.clock.now() };
  const token = await context.send(async () => {
    await context.saveState({ tokens: [...earlier, request] });
    try {
      return (await castai(context).post(path, tokenSchema)).token;
    } catch (error) {
      if (hadNoEffect(error)) await context.saveState({ tokens: earlier });
      throw error;
    }
  });
  await context.vault.put(vaultName(request), token);
}
