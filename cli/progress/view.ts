import type { Operation } from '../../shared/model/operation.ts';

/** Shows operations on stderr while they run. */
export interface ProgressView {
  /** `warning` says why the operations may be out of date. */
  show(operations: readonly Operation[], warning?: string): void;
  close(): void;
}
