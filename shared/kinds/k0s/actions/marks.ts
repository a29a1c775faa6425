/** Bringing Nodes' labels and taints in step with the manifest. No host is restarted. */
import { done } from '../../../sdk/core.ts';
import { editMarks } from '../host/cluster.ts';
import { flagsOfEntry, markEditsOf, ownMarks } from '../host/setup.ts';
import { lines } from '../host/shell.ts';
import { isEmpty, isSetOnce, marksOf, type Marks } from '../node-marks.ts';
import type { Machine } from '../survey.ts';
import { hostsGoal } from './install.ts';
import { action, type StepRun } from './step-run.ts';

export const markNodes = action(hostsGoal, 15, async (run, goal) => {
  const { context } = run;
  const machines = await run.probeMembers(goal.hosts);
  const cluster = await run.cluster();
  const leader = run.survey.machines.find((machine) => run.job(machine, 'mark')) ?? run.leader();
  const todo = machines.flatMap((machine) => {
    const edits = markEditsOf(context, machine, cluster);
    return edits && !isEmpty(edits) ? [{ node: machine.node, edits }] : [];
  });
  const hasBegun = run.job(leader, 'mark') !== undefined;
  // They are recorded before they are set, so that no later manifest can lose track of one.
  if (!hasBegun)
    await record(run, machines, (wanted, machine) => together(ownMarks(context, machine), wanted));
  const outcome = await run.launch(todo.length > 0 || hasBegun ? [leader] : [], 'mark', ({ host }) =>
    lines(todo.map(({ node, edits }) => editMarks(host, node, edits))),
  );
  if (outcome.status !== 'done') return outcome;
  await record(run, machines, (wanted) => wanted);
  return done;
});

/** A taint that is set only once is left out: to record it is to say that it has been set. */
function together(own: Marks | undefined, { labels, taints }: Marks): Marks {
  return {
    labels: [...new Set([...(own?.labels ?? []), ...labels])],
    taints: [...new Set([...(own?.taints ?? []), ...taints.filter((taint) => !isSetOnce(taint))])],
  };
}

async function record(
  { context }: StepRun,
  machines: readonly Machine[],
  marksFor: (wanted: Marks, machine: Machine) => Marks,
): Promise<void> {
  const members = { ...context.state.members };
  for (const machine of machines) {
    const member = members[machine.label];
    if (member)
      members[machine.label] = { ...member, marks: marksFor(marksOf(flagsOfEntry(machine.host)), machine) };
  }
  await context.saveState({ members });
}
