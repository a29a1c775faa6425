/** The services that the engine gives a driver besides its state. */
import type { Readable } from 'node:stream';
import * as z from 'zod';
import { vaultContentsSchema } from './state.ts';

/** Secrets that a driver obtains, such as a token that the vendor shows once. They are deleted with the cluster. */
export interface Vault {
  get(name: string): string | undefined;
  /** Stored in the secret store before it returns, and masked in messages from then on. Undefined removes it. */
  put(name: string, value: string | undefined): Promise<void>;
}

export const sha256Schema = z.string().regex(/^[0-9a-f]{64}$/, 'must be a SHA-256 hash in lower-case hex');

export const backupSchema = z.object({
  id: z.string(),
  bytes: z.int(),
  createdAt: z.iso.datetime(),
  expiresAt: z.iso.datetime().describe('In the year 9999 while it is kept.'),
  isKept: z.boolean().optional().describe('It does not expire until newer backups take its place.'),
  isScheduled: z.boolean().optional().describe('`lifecycle.backup` took it.'),
});
export type Backup = z.infer<typeof backupSchema>;

/** Uploads and backups, which are too large for the table. */
export interface Files {
  /** The size of a file that the CLI uploaded, or undefined if there is none with this hash. */
  uploadSize(sha256: string): Promise<number | undefined>;
  readUpload(sha256: string): Promise<Readable>;
  /** This cluster's backups, newest first. They are kept until they expire, even if the cluster is deleted. */
  backups(): Promise<Backup[]>;
  /** The backup exists only once all of `content` has arrived. An id is up to 80 letters, digits and dashes. */
  saveBackup(id: string, content: Readable): Promise<void>;
  readBackup(id: string): Promise<Readable>;
}

/** A file on the user's machine that a manifest names. */
export interface LocalFile {
  /** Its path below the folder, or below the fixed start of the pattern. Empty for a file that is named directly. */
  readonly relativePath: string;
  readonly sha256: string;
  /** Its permission bits. */
  readonly mode: number;
}

/** Resolves a file, folder or pattern, relative to the manifest's folder. The CLI uploads the files that are found. */
export type FindLocalFiles = (pattern: string) => Promise<LocalFile[]>;

/** One run of a program. There is no shell, and none of Slipway's environment but `PATH`. */
export interface ToolCall {
  readonly args: readonly string[];
  readonly stdin?: string;
  readonly env?: Readonly<Record<string, string>>;
  /** Written to a temporary folder, which is the program's working directory. Only the owner can read them. */
  readonly files?: Readonly<Record<string, string>>;
  readonly timeoutSeconds: number;
}

export interface ToolResult {
  /** Null when it was killed. */
  readonly exitCode: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export type Tool = (call: ToolCall, signal: AbortSignal) => Promise<ToolResult>;

/** The names of checks and of readiness findings. */
export const waiversSchema = z
  .array(z.string().regex(/^[^\s,]{1,200}$/, "must be a check's or a finding's name"))
  .min(1)
  .max(100);

/** The options of one operation. Those that a kind declares sit beside these, each a list of strings. */
export const flagsSchema = z.looseObject({
  /** A rollback may restore the backup from before the upgrade, and lose what was written since. */
  restoreBackup: z.boolean().optional(),
  /** Do not wait for the maintenance window. */
  now: z.boolean().optional(),
  /** Take the place of a different change that is waiting. */
  supersede: z.boolean().optional(),
  /** The checks and readiness findings that may not stop an upgrade. */
  waive: z.array(z.string()).optional(),
});
export type Flags = z.infer<typeof flagsSchema>;

/** Operations that only some kinds have. */
export const taskSchema = z.enum(['backup', 'restore', 'rotate']);
export type Task = z.infer<typeof taskSchema>;

/** Where the secret store holds a connection that has not been accepted yet. */
const candidateSchema = z.object({ id: z.string(), version: z.string().optional() });
export type Candidate = z.infer<typeof candidateSchema>;

/** A synchronous request from the API to the step function, outside any operation. Results are never stored. */
export const queryRequestSchema = z.discriminatedUnion('about', [
  z.object({ about: z.literal('connection') }),
  z.object({ about: z.literal('connection-change'), candidate: candidateSchema.optional() }),
  z.object({ about: z.literal('discovery'), id: z.string().optional() }),
  z.object({ about: z.literal('vault-export') }),
  z.object({ about: z.literal('vault-import'), marker: z.string(), contents: vaultContentsSchema }),
  z.object({ about: z.literal('kubeconfig') }),
  z.object({ about: z.literal('kind'), query: z.string(), input: z.unknown() }),
]);
export type QueryRequest = z.infer<typeof queryRequestSchema>;
