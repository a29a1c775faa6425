/** Which hosts are reset when they leave a cluster, and how. */
import type { Progress } from '../../../sdk/core.ts';
import { configOf } from '../config.ts';
import { reset, resetIfOwned } from '../host/service.ts';
import { isController } from '../spec/host.ts';
import { isOccupied, type Machine } from '../survey.ts';
import { inOrder, type Turn } from './turn.ts';

const SEEN = 'reset';
const UNSEEN = 'reset-if-owned';

export function hasResetJob(turn: Turn, machine: Machine): boolean {
  return (turn.job(machine, SEEN) ?? turn.job(machine, UNSEEN)) !== undefined;
}

/** Goes on after a failure. `resetFailures` returns those. */
export function resetHosts(turn: Turn, machines: readonly Machine[]): Promise<Progress> {
  const { marker, state, spec } = turn.context;
  const unseen = (machine: Machine): ReturnType<typeof reset> => {
    const config = isController(machine.host) ? configOf(spec.config) : undefined;
    const owner = state.members[machine.label]?.adoptedFrom || marker;
    return resetIfOwned({ ...machine, facts: { ...machine.facts, hasJoined: true, config } }, owner);
  };
  return inOrder(
    () => turn.runAll(needing(turn, machines, SEEN), SEEN, reset),
    () => turn.runAll(needing(turn, machines, UNSEEN), UNSEEN, unseen),
  );
}

export function resetFailures(turn: Turn, machines: readonly Machine[]): string[] {
  return [SEEN, UNSEEN].flatMap((job) => turn.failures(needing(turn, machines, job), job));
}

function needing(turn: Turn, machines: readonly Machine[], job: string): Machine[] {
  return machines.filter((machine) => jobFor(turn, machine) === job);
}

/** A member that shows nothing of the cluster gets a reset all the same, which checks on the host whose it is. */
function jobFor(turn: Turn, machine: Machine): string | undefined {
  const { facts, isOurs, label } = machine;
  if (turn.job(machine, SEEN)) return SEEN;
  if (isOurs && (isOccupied(machine) || facts.owner !== undefined))
    return hasMoved(turn, machine) ? undefined : SEEN;
  const isTaken = facts.owner !== undefined || facts.hasJoined || facts.running !== undefined;
  return !isTaken && turn.context.state.members[label] ? UNSEEN : undefined;
}

/** An imported worker may name no owner. Then only its API server shows that it has joined another cluster. */
function hasMoved({ context: { state } }: Turn, { facts, label }: Machine): boolean {
  const known = state.members[label]?.apiAddress;
  if (facts.owner !== undefined || known === undefined || facts.apiAddress === undefined) return false;
  return ![known, ...Object.values(state.members).map(({ address }) => address)].includes(facts.apiAddress);
}
