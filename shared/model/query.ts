import type * as z from 'zod';
import type { Context, DriverTypes } from './driver.ts';
import type { Permission } from './routes.ts';

/** A question about one cluster that is answered within the request, with no operation. The answer is never stored. */
export interface Query<T extends DriverTypes = DriverTypes, Input = unknown, Output = unknown> {
  readonly summary: string;
  /** The grant that a caller needs. */
  readonly grant: Permission;
  /** Parses the request's query string. */
  readonly input: z.ZodObject & z.ZodType<Input>;
  readonly output: z.ZodType<Output>;
  /** It has 22 seconds. Here `context.previous` is the spec of the open operation, if there is one. */
  run(context: Context<T>, input: Input): Promise<Output>;
}
