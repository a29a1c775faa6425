/** What the simulated hosts and clusters consist of. All of it can be written to a folder. */
import { createHash } from 'node:crypto';
import type { ExecResult } from 'just-bash';
import * as z from 'zod';

const processSchema = z.object({
  version: z.string(),
  args: z.array(z.string()),
  upAt: z.number(),
  /** What it logs, over and over, instead of coming up. */
  crash: z.string().optional(),
});
export type Process = z.infer<typeof processSchema>;

export const hostSchema = z.object({
  /** Its address. */
  id: z.string(),
  hostname: z.string(),
  machine: z.string(),
  init: z.enum(['systemd', 'openrc']),
  hostKeys: z.array(z.string()),
  /** More addresses on its interface, listed before its own. */
  extraAddresses: z.array(z.string()),
  /** The address that a kubelet takes when it is given none, if not its own: that of the default route. */
  kubeletAddress: z.string().optional(),
  clockOffset: z.number(),
  isDown: z.boolean(),
  /** Commands that fail, by their first words, with what they print. */
  failing: z.record(z.string(), z.string()),
  /** Content in base64. A folder has none. */
  disk: z.record(z.string(), z.object({ mode: z.number(), content: z.string().optional() })),
  owners: z.record(z.string(), z.string()),
  jobs: z.array(z.object({ at: z.number(), command: z.string() })),
  process: processSchema.optional(),
  lastVersion: z.string().optional(),
  /** A version that an injected fault keeps from starting here, until another has been started. */
  brokenVersion: z.string().optional(),
  /** It was broken from outside, and k0s crashes here until it is repaired. */
  hasBadDisk: z.boolean().optional(),
  cluster: z.string().optional(),
});
export type HostState = z.infer<typeof hostSchema>;

const annotations = z.record(z.string(), z.string());

/** What a backup holds. */
export const dataSchema = z.object({
  id: z.string(),
  /** The newest minor version that has written it. An older one cannot read it. */
  minor: z.number(),
  nodes: z.record(
    z.string(),
    z.object({
      host: z.string(),
      /** The kubelet's `--node-ip`, or the address that it chose. */
      address: z.string().optional(),
      unschedulable: z.boolean(),
      heartbeat: z.number(),
      annotations,
      labels: annotations.optional(),
      taints: z.array(z.string()).optional(),
    }),
  ),
  controlNodes: z.array(z.string()),
  tokens: z.record(z.string(), z.number()),
  annotations,
  objects: z.record(z.string(), z.unknown()),
  /** Its network provider is `custom`, and no DaemonSet has been applied yet. */
  lacksNetwork: z.boolean().optional(),
});

export const clusterSchema = dataSchema.extend({
  /** The addresses of etcd's members. Absent with kine. */
  etcd: z.array(z.string()).optional(),
  /** The fault `break-application`: the application is down while any host is on this version. */
  breakingVersion: z.string().optional(),
});
export type Cluster = z.infer<typeof clusterSchema>;

export function ok(stdout: string = ''): ExecResult {
  return { stdout: stdout === '' ? '' : `${stdout}\n`, stderr: '', exitCode: 0 };
}

export function error(message: string): ExecResult {
  return { stdout: '', stderr: `Error: ${message}\n`, exitCode: 1 };
}

/** The value of `--name=value` or `--name value`. */
export function flag(args: readonly string[], name: string): string | undefined {
  const at = args.indexOf(name);
  return at < 0 ? args.find((arg) => arg.startsWith(`${name}=`))?.slice(name.length + 1) : args[at + 1];
}

export function minorOf(version: string): number {
  return Number(version.split('.')[1]);
}

export function machineIdOf(host: string): string {
  return createHash('sha256').update(host).digest('hex').slice(0, 32);
}
