/** What a plan shows. Values come from manifests only: what a host holds may be a secret that nothing would mask. */
import { diff, sameJson, type Change, type Path } from '../../../sdk/core.ts';
import { configOf, storageOf, textSetting } from '../config.ts';
import { givenFlags, meaningOf } from '../install-flags.ts';
import { idOf, type MarkEdits } from '../node-marks.ts';
import { labelOf } from '../spec/host.ts';
import type { Spec } from '../spec/spec.ts';
import { storageOn, type Machine } from '../survey.ts';

const RESTARTING = new Set<unknown>(['config', 'dynamic_config', 'install_flags', 'environment', 'files']);

/** What k0s cannot change in a cluster that exists, with its defaults. */
const FIXED_SETTINGS = {
  'network.provider': 'kuberouter',
  'network.podCIDR': '10.244.0.0/16',
  'network.serviceCIDR': '10.96.0.0/12',
};

/** Edits since the last apply. Hosts are matched by address, so reordering them changes nothing. */
export function edits(previous: Spec | undefined, spec: Spec): Change[] {
  if (!previous) return [];
  // A field is at the top of the spec, or at the top of a host's entry.
  const effectOf = (path: Path): Change['effect'] =>
    RESTARTING.has(path[path[0] === 'hosts' ? 2 : 0]) ? 'restart' : 'in-place';
  const before = new Map(previous.hosts.map((host) => [labelOf(host.ssh), host]));
  const rest = (whole: Spec): object => ({ ...whole, hosts: undefined, version: undefined });
  return [
    ...diff(rest(previous), rest(spec), effectOf),
    ...spec.hosts.flatMap((host, index) => {
      const earlier = before.get(labelOf(host.ssh));
      if (!earlier) return [];
      const runsTheSame = sameJson(meaningOf(givenFlags(earlier)), meaningOf(givenFlags(host)));
      const effectOnHost = (path: Path): Change['effect'] =>
        runsTheSame && path[2] === 'install_flags' ? 'in-place' : effectOf(path);
      return diff(earlier, host, effectOnHost, ['hosts', index]);
    }),
  ];
}

/** A difference on a host, unless one of the edits accounts for it. */
export function drift(
  spec: Spec,
  { host }: Machine,
  fields: readonly string[],
  edited: readonly Change[],
): Change[] {
  const at = `hosts[${spec.hosts.indexOf(host)}]`;
  const isEdited = edited.some(
    ({ path, effect }) => effect === 'restart' && (path.startsWith(at) || !path.startsWith('hosts')),
  );
  if (isEdited) return [];
  return fields.map((field) => ({
    path: field === 'config' ? field : `${at}.${field}`,
    from: `(differs on ${labelOf(host.ssh)})`,
    to: '(as in the manifest)',
    effect: 'restart',
  }));
}

/** What changes on a Node. A value that is there now is not shown, as it need not be from a manifest. */
export function markChanges(spec: Spec, { host }: Machine, { add, remove }: MarkEdits): Change[] {
  return (['labels', 'taints'] as const).flatMap((sort) => {
    const path = `hosts[${spec.hosts.indexOf(host)}].node.${sort}`;
    return [
      ...add[sort].map((mark): Change => ({ path, to: mark, effect: 'in-place' })),
      ...remove[sort].map((mark): Change => ({ path, from: idOf(mark), effect: 'in-place' })),
    ];
  });
}

export function replacements(spec: Spec, controller: Machine): Change[] {
  const wanted = configOf(spec.config);
  if (!wanted || !controller.facts.config) return [];
  const { config } = controller.facts;
  const pairs = [
    ['storage', storageOn(controller), storageOf(wanted, controller.host.role === 'single')],
    ...Object.entries(FIXED_SETTINGS).map(([path, fallback]) => [
      path,
      textSetting(config, path) ?? fallback,
      textSetting(wanted, path) ?? fallback,
    ]),
  ];
  return pairs
    .filter(([, from, to]) => from !== to)
    .map(([path, from, to]) => ({ path: `config.spec.${path}`, from, to, effect: 'replace' }));
}
