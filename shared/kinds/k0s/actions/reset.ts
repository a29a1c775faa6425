/** Which hosts are reset when they leave a cluster, and how. */
import type { Progress } from '../../../sdk/core.ts';
import { configOf } from '../config.ts';
import { reset, resetIfOwned } from '../host/service.ts';
import type { Script } from '../host/shell.ts';
import { isController } from '../spec/host.ts';
import { isOccupied, type Machine } from '../survey.ts';
import { inOrder, type StepRun } from './step-run.ts';

const RESET = 'reset';
const RESET_IF_OWNED = 'reset-if-owned';

export function hasResetJob(run: StepRun, machine: Machine): boolean {
  return (run.job(machine, RESET) ?? run.job(machine, RESET_IF_OWNED)) !== undefined;
}

/** Goes on after a failure. `resetFailures` returns those. */
export function resetHosts(run: StepRun, machines: readonly Machine[]): Promise<Progress> {
  const { marker, state, spec } = run.context;
  const resetBlank = (machine: Machine): Script => {
    const config = isController(machine.host) ? configOf(spec.config) : undefined;
    const owner = state.members[machine.label]?.adoptedFrom || marker;
    return resetIfOwned({ ...machine, facts: { ...machine.facts, hasJoined: true, config } }, owner);
  };
  return inOrder(
    () => run.launchAll(needing(run, machines, RESET), RESET, reset),
    () => run.launchAll(needing(run, machines, RESET_IF_OWNED), RESET_IF_OWNED, resetBlank),
  );
}

export function resetFailures(run: StepRun, machines: readonly Machine[]): string[] {
  return [RESET, RESET_IF_OWNED].flatMap((job) => run.failures(needing(run, machines, job), job));
}

function needing(run: StepRun, machines: readonly Machine[], job: string): Machine[] {
  return machines.filter((machine) => jobFor(run, machine) === job);
}

/** A member that shows nothing of the cluster gets a reset all the same, which checks on the host whose it is. */
function jobFor(run: StepRun, machine: Machine): string | undefined {
  const { facts, isOurs, label } = machine;
  if (run.job(machine, RESET)) return RESET;
  if (isOurs && (isOccupied(machine) || facts.owner !== undefined))
    return hasMoved(run, machine) ? undefined : RESET;
  const isTaken = facts.owner !== undefined || facts.hasJoined || facts.running !== undefined;
  return !isTaken && run.context.state.members[label] ? RESET_IF_OWNED : undefined;
}

/** An imported worker may name no owner. Then only its API server shows that it has joined another cluster. */
function hasMoved({ context: { state } }: StepRun, { facts, label }: Machine): boolean {
  const known = state.members[label]?.apiAddress;
  if (facts.owner !== undefined || known === undefined || facts.apiAddress === undefined) return false;
  return ![known, ...Object.values(state.members).map(({ address }) => address)].includes(facts.apiAddress);
}
