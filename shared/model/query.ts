import type * as z from 'zod';
import type { Context, DriverTypes } from './driver.ts';
import type { Permission } from './routes.ts';

/** A request about one cluster that is served at once, with no operation. Its output is never stored. */
export interface Query<T extends DriverTypes = DriverTypes, Input = unknown, Output = unknown> {
  readonly summary: string;
  readonly grant: Permission;
  /** Parses the query string. In the CLI, a required field is an argument and any other is an option. */
  readonly input: z.ZodObject & z.ZodType<Input>;
  readonly output: z.ZodType<Output>;
  /** Must finish within 22 seconds. Here `context.previous` is the spec of the open operation, if there is one. */
  run(context: Context<T>, input: Input): Promise<Output>;
  /** @default the command runs the query once, and prints its output as JSON */
  readonly command?: QueryCommand<Input, Output>;
}

/** What `slipway <query> NAME` does. It runs on the user's machine. */
export interface QueryCommand<Input, Output> {
  readonly description: string;
  /** The CLI prints `message`, or `output` under `-o json`. */
  run(cli: QueryCli<Input, Output>, input: Input): Promise<{ output: Output; message: string }>;
}

/** What the CLI provides to a query's command. It removes control characters from whatever it shows. */
export interface QueryCli<Input, Output> {
  readonly cluster: string;
  query(parameters: { [Name in keyof Input]: string }): Promise<Output>;
  /** Prints labelled values on stderr. */
  show(heading: string, values: Record<string, string>): void;
  /** Whether `confirm` would ask a person: there is a terminal, and no `--yes`. */
  readonly isInteractive: boolean;
  /** Throws unless the user agrees to `proposal`, which follows "Do you want to". */
  confirm(proposal: string): Promise<void>;
}
