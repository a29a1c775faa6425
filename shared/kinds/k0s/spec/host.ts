import { isIP } from 'node:net';
import * as z from 'zod';
import { sha256Schema, textMatching } from '../../../sdk/core.ts';
import { optionalBlock, optionalFlag, optionalText, withRules } from '../../../sdk/rules.ts';
import { DEFAULT_DATA_DIR, flagProblem } from '../install-flags.ts';
import { accountName, fileSchema, plainPath } from './files.ts';

export const hopSchema = z.strictObject({
  address: z
    .string()
    .refine((text) => isIP(text) > 0 || /^\w[\w.-]*$/.test(text), 'must be a host name or an IP address')
    .describe('A host name or an IP address.'),
  port: z.int().min(1).max(65_535).default(22).describe('The SSH port.'),
  user: accountName.default('root').describe('Root, or a user with passwordless sudo or doas.'),
  key_path: optionalText("The name of one of the connection's `keys`."),
});
export type Hop = z.infer<typeof hopSchema>;

const commands = z.array(textMatching(/^[^\0]+$/, 'a shell command')).optional();
const hookShape = {
  before: commands.describe('Commands to run first. One that fails stops the step.'),
  after: commands.describe('Commands to run once it is done.'),
};

const installFlag = z.string().superRefine((text, context) => {
  const message = flagProblem(text);
  if (message !== undefined) context.addIssue({ code: 'custom', message });
});

export const hostSchema = withRules(
  z.strictObject({
    role: z.enum(['controller', 'controller+worker', 'single', 'worker']).describe('What the host runs.'),
    ssh: hopSchema
      .extend({ bastion: hopSchema.optional().describe('A jump host to go through.') })
      .describe("How to reach it. The address and port are the host's identity."),
    no_taints: optionalFlag('Let any pod run on this `controller+worker`.'),
    hostname: textMatching(/^[a-z\d]([a-z\d.-]{0,251}[a-z\d])?$/i, 'a DNS name')
      .optional()
      .describe("The node's name, if not the host's own. It is put in lower case, and cannot change."),
    private_interface: textMatching(/^\w[\w.:@-]{0,14}$/, 'the name of a network interface')
      .optional()
      .describe('The interface to take the private address from.'),
    private_address: z
      .string()
      .refine((text) => isIP(text) > 0, 'must be an IP address')
      .optional()
      .describe('The address that other hosts reach it on. Found once if left out, and then kept.'),
    os: textMatching(/^[\w.-]+$/, 'an ID as in /etc/os-release')
      .optional()
      .describe('Overrides the ID in /etc/os-release. On `flatcar`, k0s goes in /opt/bin.'),
    install_flags: z
      .array(installFlag)
      .optional()
      .describe('More flags for `k0s install`. `--labels` and `--taints` change without a restart.'),
    environment: z
      .record(
        z.string().regex(/^[A-Za-z_]\w*$/, 'must be the name of a variable'),
        z.string().regex(/^\P{Cc}*$/u, 'must be one line'),
      )
      .optional()
      .describe('Variables for the k0s service, and for downloads.'),
    data_dir: plainPath.optional().describe('Where k0s keeps its data. /var/lib/k0s if left out.'),
    kubelet_root_dir: plainPath.optional().describe("The kubelet's folder. Needs k0s 1.32.1 or later."),
    config_path: plainPath
      .optional()
      .describe("Where a controller's `config` goes. /etc/k0s/k0s.yaml if left out."),
    k0s_install_path: plainPath.optional().describe('Where k0s goes. /usr/local/bin/k0s if left out.'),
    k0s_download_url: textMatching(/^https?:\/\/\S+$/, 'an http:// or https:// URL')
      .optional()
      .describe('Where the host downloads k0s. `%v` is the version, `%p` the architecture and `%%` a `%`.'),
    k0s_binary_path: optionalText('A local k0s binary, which the CLI uploads.'),
    upload_binary: optionalFlag(
      "Slipway downloads k0s from the connection's `release_url`, and sends it over SSH. For a host with no way out.",
    ),
    use_existing_k0s: optionalFlag(
      'Use the k0s on its PATH, or at `k0s_install_path`. Slipway never replaces or removes that.',
    ),
    k0s_sha256: sha256Schema
      .optional()
      .describe('The hash of the binary. If left out, it is read from `sha256sums.txt` beside the download.'),
    files: z.array(fileSchema).max(500).optional().describe('Files to put on it. A change restarts k0s.'),
    hooks: optionalBlock('Shell commands, run as the SSH user.', {
      apply: optionalBlock('Around any install, upgrade or restart of this host.', hookShape),
      install: optionalBlock('Around its installation.', hookShape),
      upgrade: optionalBlock('Around a change of its version.', hookShape),
      reset: optionalBlock('Around its removal.', hookShape),
      backup: optionalBlock('Around a backup taken on it.', hookShape),
    }),
  }),
  [
    {
      path: ['no_taints'],
      message: 'applies to the role controller+worker only',
      reads: ['role'],
      isBroken: ({ no_taints, role }) => no_taints === true && role !== 'controller+worker',
    },
    {
      path: ['k0s_binary_path'],
      message: 'cannot be given together with `k0s_download_url`',
      isBroken: (host) => host.k0s_binary_path !== undefined && host.k0s_download_url !== undefined,
    },
    {
      path: ['upload_binary'],
      message:
        "cannot be given together with `k0s_download_url`; Slipway downloads only from the connection's `release_url`",
      isBroken: (host) => host.upload_binary === true && host.k0s_download_url !== undefined,
    },
    {
      path: ['use_existing_k0s'],
      message:
        'cannot be given together with `upload_binary`, `k0s_binary_path`, `k0s_download_url` or `k0s_sha256`',
      isBroken: (host) =>
        host.use_existing_k0s === true &&
        (host.upload_binary === true ||
          (host.k0s_binary_path ?? host.k0s_download_url ?? host.k0s_sha256) !== undefined),
    },
  ],
);
export type Host = z.infer<typeof hostSchema>;
export type Role = Host['role'];

/** What a host is called in steps, messages, `--skip-host` and `trust-host`. */
export function labelOf({ address, port }: Pick<Hop, 'address' | 'port'>): string {
  const name = address.toLowerCase();
  if (port === 22) return name;
  return isIP(name) === 6 ? `[${name}]:${port}` : `${name}:${port}`;
}

export function isController({ role }: { role: Role }): boolean {
  return role !== 'worker';
}

export function runsPods({ role }: { role: Role }): boolean {
  return role !== 'controller';
}

export function dataDirOf(host: Host): string {
  return host.data_dir?.replace(/\/$/, '') ?? DEFAULT_DATA_DIR;
}

export function kubeletDirOf(host: Host): string {
  return host.kubelet_root_dir?.replace(/\/$/, '') ?? `${dataDirOf(host)}/kubelet`;
}

/** A host's entry, with the name that steps and messages use for it. */
export interface Target {
  readonly label: string;
  readonly host: Host;
}

export function targetOf(host: Host): Target {
  return { label: labelOf(host.ssh), host };
}

export function labelsOf(targets: readonly Target[]): string[] {
  return targets.map(({ label }) => label);
}

export function controllersOf<Item extends Target>(targets: readonly Item[]): Item[] {
  return targets.filter(({ host }) => isController(host));
}

export function workersOf<Item extends Target>(targets: readonly Item[]): Item[] {
  return targets.filter(({ host }) => !isController(host));
}
