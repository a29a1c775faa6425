import * as z from 'zod';
import { durationSchema, textMatching } from '../../../sdk/core.ts';
import { flag, listOf, optionalText, withRules, type Rule } from '../../../sdk/rules.ts';
import { configOf, documentProblem, storageOf } from '../config.ts';
import { VERSION } from '../versions.ts';
import { hostSchema, isController, labelOf, type Host } from './host.ts';

function yamlSchema(
  most: number,
): z.ZodUnion<readonly [z.ZodString, z.ZodRecord<z.ZodString, z.ZodUnknown>]> {
  return z.union([z.string(), z.record(z.string(), z.unknown())]).superRefine((value, context) => {
    const message = documentProblem(value, most);
    if (message !== undefined) context.addIssue({ code: 'custom', message });
  });
}

function hostsRule(message: string, isBroken: (hosts: Host[]) => boolean): Rule<{ hosts: Host[] }> {
  return { path: ['hosts'], message, reads: ['hosts'], isBroken: ({ hosts }) => isBroken(hosts) };
}

function hasDuplicates(values: (string | undefined)[]): boolean {
  const given = values.filter((value) => value !== undefined);
  return new Set(given).size < given.length;
}

const drainSchema = z.strictObject({
  grace_period: durationSchema.default('2m').describe('How long each pod has to end.'),
  timeout: durationSchema.default('5m').describe('How long a node may take to drain.'),
  force: flag(true, 'Evict pods that nothing will start again.'),
  ignore_daemon_sets: flag(true, 'Go on although DaemonSet pods remain.'),
  delete_empty_dir_data: flag(true, 'Evict pods that have emptyDir volumes.'),
  pod_selector: optionalText('Evict only the pods that match this label selector.'),
  skip_wait_for_delete_timeout: durationSchema
    .optional()
    .describe('Do not wait for pods that have been terminating for this long.'),
});

const evictTaintSchema = z.strictObject({
  enabled: flag(true, 'Turn it off to keep the other fields for later.'),
  taint: textMatching(/^\w[\w./-]*(=[\w.-]*)?$/, 'a taint such as key=value')
    .default('k0sctl.k0sproject.io/evict=true')
    .describe('Its key and value.'),
  effect: z
    .enum(['NoExecute', 'NoSchedule', 'PreferNoSchedule'])
    .default('NoExecute')
    .describe('`NoExecute` removes pods whatever their disruption budgets say.'),
  controller_workers: flag(false, 'Also taint and drain a `controller+worker` before it restarts.'),
});

export const specSchema = withRules(
  z.strictObject({
    name: optionalText("The cluster's name in its kubeconfig, if not the manifest's."),
    version: z
      .string()
      .regex(VERSION, 'must be a k0s version such as v1.34.2+k0s.0')
      .describe(
        'The k0s version. Raising it is an upgrade. `lifecycle.upgrade.via` names a release of each minor version in between.',
      ),
    hosts: listOf(hostSchema).min(1).describe('The machines of the cluster.'),
    config: yamlSchema(1)
      .optional()
      .describe('The k0s ClusterConfig, as a mapping or as YAML text. If left out, controllers keep theirs.'),
    dynamic_config: flag(
      false,
      'Keep cluster-wide settings in the Kubernetes API; `config` only seeds them.',
    ),
    manifests: z
      .array(yamlSchema(Infinity))
      .optional()
      .describe('Kubernetes objects to apply once the cluster is up, as mappings or as YAML text.'),
    concurrency: z.int().min(0).default(30).describe('How many hosts to work on at once. 0 is no limit.'),
    no_wait: flag(false, 'Do not wait for nodes to be Ready.'),
    no_drain: flag(false, 'Do not drain nodes before restarting or removing them.'),
    wait_timeout: durationSchema
      .default('5m')
      .describe('How long a host has to be ready once k0s is started.'),
    drain: drainSchema.prefault({}).describe('How nodes are drained.'),
    evict_taint: evictTaintSchema
      .optional()
      .describe('A taint that a node has from its drain until it is back.'),
    worker_disruption_percent: z
      .int()
      .min(0)
      .max(100)
      .default(10)
      .describe('The share of workers that may be out of service at once; rounded down, and at least one.'),
  }),
  [
    hostsRule('needs a controller', (hosts) => !hosts.some(isController)),
    hostsRule(
      'a host with the role single must be the only one',
      (hosts) => hosts.length > 1 && hosts.some(({ role }) => role === 'single'),
    ),
    hostsRule('two hosts have the same SSH address and port', (hosts) =>
      hasDuplicates(hosts.map(({ ssh }) => labelOf(ssh))),
    ),
    hostsRule('two hosts have the same hostname or private_address', (hosts) =>
      hasDuplicates(hosts.flatMap((host) => [host.hostname?.toLowerCase(), host.private_address])),
    ),
    {
      path: ['config'],
      message: 'kine on SQLite serves one controller; use etcd, or give spec.storage.kine.dataSource',
      reads: ['hosts', 'config'],
      isBroken: ({ hosts, config }) =>
        hosts.filter(isController).length > 1 && storageOf(configOf(config), false) === 'sqlite',
    },
  ],
);
export type Spec = z.infer<typeof specSchema>;

/** As `key=value:effect`. */
export function evictTaintOf({ evict_taint }: Spec): string | undefined {
  return evict_taint?.enabled ? `${evict_taint.taint}:${evict_taint.effect}` : undefined;
}

/** A controller's pods keep running while k0s restarts, so it is drained only on request. */
export function isDrainedForRestart({ no_drain, evict_taint }: Spec, { role }: Host): boolean {
  const includesControllers = evict_taint?.enabled === true && evict_taint.controller_workers;
  return !no_drain && (role === 'worker' || (role === 'controller+worker' && includesControllers));
}
