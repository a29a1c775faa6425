/** Divides an operation's steps by hop, and into the way forward and the way back. */
import type { HopReport, Operation, StepReport } from '../../../../shared/model/operation.ts';
import { shownStatus } from './operation-progress.ts';

export interface Section {
  /** Absent for an upgrade in one move, and for the edits that follow the last hop. */
  readonly hop?: HopReport;
  readonly forward: StepReport[];
  /** Absent unless it was rolled back, or is being. */
  readonly back?: StepReport[];
  /** The operation is here, or ended here. */
  readonly isCurrent: boolean;
}

export function sectionsOf(operation: Operation): Section[] {
  const { steps, hops = [] } = operation;
  const groups: { hop?: HopReport; own: StepReport[] }[] = hops.map((hop) => ({
    hop,
    own: steps.filter((step) => step.hop === hop.version),
  }));
  const rest = steps.filter((step) => !hops.some(({ version }) => version === step.hop));
  if (rest.length > 0 || hops.length === 0) groups.push({ own: rest });

  const reached = hops.findIndex(({ status }) => !['committed', 'pending', 'skipped'].includes(status));
  const current = reached < 0 ? groups.length - 1 : reached;
  const wentBack = ['rolling-back', 'rolled-back'].includes(shownStatus(operation));
  return groups.map(({ hop, own }, index) => {
    const back = own.filter(({ phase }) => phase === 'rollback');
    const isCurrent = index === current;
    return {
      hop,
      forward: own.filter(({ phase }) => phase !== 'rollback'),
      back: back.length > 0 || (isCurrent && wentBack) ? back : undefined,
      isCurrent,
    };
  });
}
