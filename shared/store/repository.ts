import type { Clock } from '../model/clock.ts';
import type { Table } from './table.ts';

/** Reads and writes one type of item. */
export abstract class Repository {
  protected readonly table: Table;
  protected readonly clock: Clock;

  constructor(table: Table, clock: Clock) {
    this.table = table;
    this.clock = clock;
  }
}
