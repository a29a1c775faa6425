import type { Operation } from '../../shared/model/operation.ts';
import type { Context } from '../context.ts';
import { renderOutcome } from '../render/operation.ts';
import { follow } from './follow.ts';

/** Follows one operation, unless told not to wait, and prints where it stands. */
export async function conclude(
  context: Context,
  started: Operation,
  { wait }: { wait: boolean },
): Promise<Operation> {
  const [operation = started] = wait ? await follow(context.api, [started]) : [];
  context.print(operation, renderOutcome);
  return operation;
}
