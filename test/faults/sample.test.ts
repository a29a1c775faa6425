import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Sender } from '../../shared/engine/operations/intent.ts';
import { Table } from '../../shared/store/table.ts';
import { hopsworks } from '../conformance/cases/hopsworks.ts';
import { CASES } from '../conformance/cases/index.ts';
import { seeded } from '../support/random.ts';
import { FLOW_NAMES, matrixOf } from './matrix.ts';

const CELLS_SAMPLED = 4;

describe.each(CASES)('$kind.name', (subject) => {
  it.each(FLOW_NAMES)(
    '%s ends the same after a sample of faults (`npm run test:faults` has them all)',
    async (flow) => {
      const matrix = await matrixOf(subject, flow);
      const random = seeded(`${subject.kind.name} ${flow}`);
      const struck: boolean[] = [];
      for (let count = 0; count < CELLS_SAMPLED; count += 1)
        struck.push(await matrix.check(matrix.cells[Math.floor(random() * matrix.cells.length)]));
      expect(struck).toContain(true);
    },
  );
});

describe('the matrix can fail', () => {
  /** Reads lag for a while, as they may at any vendor, so a repeat that comes too soon cannot see the first call. */
  const lagging = {
    ...hopsworks,
    prepare: (vendor) => vendor.faults.arm({ type: 'stale-reads', times: 1000, seconds: 20 }),
  };

  /** The rest of a delete is polls that confirm it. */
  const POINTS_AROUND_THE_CALL = 14;

  async function firstFailure(fault) {
    const matrix = await matrixOf(lagging, 'delete');
    for (const cell of matrix.cells.filter(
      (each) => each.fault === fault && each.at < POINTS_AROUND_THE_CALL,
    )) {
      const failure = await matrix.check(cell).then(
        () => undefined,
        (error) => error.message,
      );
      if (failure) return failure;
    }
  }

  it('is green with the guards in', async () => {
    expect(await firstFailure('crash after')).toBeUndefined();
    expect(await firstFailure('repeated invocation')).toBeUndefined();
  });

  it('goes red without the intent record', async () => {
    onTestFinished(() => void vi.restoreAllMocks());
    vi.spyOn(Sender.prototype, 'during').mockImplementation((start) => start((mutation) => mutation()));
    expect(await firstFailure('crash after')).toContain('crash after at');
  });

  it('goes red without the check that a write is still current', async () => {
    onTestFinished(() => void vi.restoreAllMocks());
    vi.spyOn(Table.prototype, 'replace').mockImplementation(async function (this: Table, _revision, item) {
      await this.put(item);
      return true;
    });
    expect(await firstFailure('repeated invocation')).toContain('repeated invocation at');
  });
});
