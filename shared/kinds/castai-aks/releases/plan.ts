import { sameJson, type Change, type Step } from '../../../sdk/core.ts';
import { workloadsOf } from '../../../sdk/helm/history.ts';
import { inPhase } from '../../../sdk/steps.ts';
import { step, type CastaiStep, type Part } from '../actions.ts';
import { noSuchCluster } from '../api/kubernetes.ts';
import { componentFields } from '../spec/components.ts';
import { editsOf } from '../spec/spec.ts';
import type { Desired, Existing, Input, Spec } from '../types.ts';
import { assertMayTakeOver } from './actions.ts';
import { COMPONENTS, isSwitchedOn, OMNI, wantedComponents, type Component, type Site } from './catalogue.ts';
import { installedContent, isMissing, lastGood } from './facts.ts';
import { belongsToCastai, pinnedVersion, sameVersion, targetOf, valuesWereEdited } from './target.ts';

/** How one release differs from its target. */
interface Gap {
  readonly component: Component;
  readonly isInstalled: boolean;
  readonly changes: Change[];
}

/** The fields that reach the values of several releases. */
const SHARED_FIELDS = [
  'self_managed',
  'castai_components_labels',
  'castai_components_sets',
  'grpc_url',
  'kvisor_grpc_addr',
  'kvisor_controller_extra_args',
  'organization_id',
] as const;

const STORE_OMNI_TOKEN = step('store-omni-token', 'omni', "Store Omni's token in the cluster");
const REGISTER_OMNI = step('register-omni', 'omni', 'Register the cluster with Omni');
const REMOVE_OMNI = { ...step('remove-omni', 'omni', 'Deregister the cluster from Omni'), disruptive: true };

/** Every step but a first install rolls pods. */
function releaseStep(
  action: 'deploy' | 'roll-back' | 'restart',
  verb: string,
  { name, wave }: Component,
): CastaiStep {
  return {
    ...step(action, name, `${verb} ${name}`, { release: name }),
    ...(verb === 'Install' ? {} : { disruptive: true }),
    batch: `${action}-${wave}`,
  };
}

/** Removes those of Slipway's releases that `isRemoved` picks, the last installed first. */
export function removalSteps(
  { state }: Desired,
  isRemoved: (component: Component) => boolean,
  isLeftover: boolean = false,
): CastaiStep[] {
  const removed = COMPONENTS.filter((component) => isRemoved(component) && component.name in state.releases);
  const uninstalls = removed.toReversed().map(({ name, wave }) => ({
    ...step('uninstall', name, `Uninstall ${name}`, { release: name, isLeftover }),
    destructive: true,
    batch: `uninstall-${wave}`,
  }));
  return state.hasOmni && isRemoved(OMNI) ? [REMOVE_OMNI, ...uninstalls] : uninstalls;
}

/** `upgrade` holds the steps that a rollback can undo, with their phases. */
export function planReleases(input: Input): Part & { readonly upgrade: Step[] } {
  const { spec, state, observed } = input;
  const wanted = wantedComponents(spec);
  const facts = observed?.facts.helm;
  if (facts && !facts.site) throw noSuchCluster(input);
  if (facts) assertMayTakeOver(input, facts.histories);
  const gaps = wanted.flatMap((component) => gapOf(input, component) ?? []);

  // A rollback has to arrive at a healthy cluster. Where there was none to begin with, this is a repair.
  const canRollBack =
    facts?.site?.token !== undefined &&
    observed?.facts.cluster.status !== 'failed' &&
    !wanted.some((component) => isMissing(component, facts, state));
  const upgraded = gaps.filter(({ isInstalled }) => isInstalled && canRollBack);
  const others = gaps.filter((gap) => !upgraded.includes(gap));
  const hasOmni = wanted.includes(OMNI);
  const removals = removalSteps(input, (component) => !isSwitchedOn(component, spec));

  return {
    upgrade: upgradeSteps(upgraded),
    steps: [
      ...removals,
      ...(hasOmni && !facts?.omni?.hasToken ? [STORE_OMNI_TOKEN] : []),
      ...others.map(({ component, isInstalled }) =>
        releaseStep('deploy', isInstalled ? 'Update' : 'Install', component),
      ),
      ...(hasOmni && !facts?.omni?.isRegistered ? [REGISTER_OMNI] : []),
    ],
    changes: [
      ...editsOf(input, SHARED_FIELDS, upgraded.length > 0 ? 'upgrade' : 'in-place'),
      ...gaps.flatMap(({ changes }) => changes),
      ...COMPONENTS.flatMap(({ name, switch: path }): Change[] =>
        path && !spec[path] && name in state.releases
          ? [{ path, from: true, to: false, effect: 'delete' }]
          : [],
      ),
    ],
    notes: notesOn(input),
  };
}

/** The releases that the upgrade touched, or was to touch, the last one first. */
export function planReleaseRollback(input: Existing, site: Site): CastaiStep[] {
  const { spec, previous = spec, state, observed } = input;
  const moved = wantedComponents(spec).filter((component) => {
    const history = observed.facts.helm.histories.get(component);
    if (!installedContent(component, history, state)) return false;
    const checkpoint = state.checkpoints[component.name];
    const isPinnedAnew = pinnedVersion(component, spec) !== pinnedVersion(component, previous);
    const wasEdited =
      valuesWereEdited({ component, spec, previous, site }) ||
      (isPinnedAnew && !belongsToCastai(component, spec));
    if (checkpoint && checkpoint.revision !== history?.at(-1)?.number) return true;
    return wasEdited && gapOf(input, component) !== undefined;
  });
  return moved.toReversed().map((component) => releaseStep('roll-back', 'Roll back', component));
}

export function redistributeToken({ spec, state }: Existing): CastaiStep[] {
  const installed = wantedComponents(spec).filter(({ name }) => name in state.releases);
  return [
    ...installed
      .filter(({ tokenAt }) => tokenAt)
      .map((component) => releaseStep('deploy', 'Give the token to', component)),
    ...(installed.includes(OMNI) ? [STORE_OMNI_TOKEN] : []),
    ...installed
      .filter(({ borrowsToken }) => borrowsToken)
      .map((component) => releaseStep('restart', 'Restart', component)),
  ];
}

/** An upgrade changes versions and values. Installing and uninstalling come after it. */
export function upgradedSpec(previous: Spec, desired: Spec): Spec {
  const isUpgraded = (field: string): boolean => field in componentFields && !field.startsWith('install_');
  return Object.fromEntries([
    ...Object.entries(previous).filter(([field]) => !isUpgraded(field)),
    ...Object.entries(desired).filter(([field]) => isUpgraded(field)),
  ]) as Spec;
}

/** `previous`, with each version that it pins as that release runs. The checkpoints hold the others, and the values. */
export function runningSpec(input: Existing & { readonly previous: Spec }): Spec {
  const { previous, observed } = input;
  const { histories, workloads } = observed.facts.helm;
  const versions = wantedComponents(previous).flatMap((component) => {
    if (pinnedVersion(component, previous) === undefined || belongsToCastai(component, previous)) return [];
    const history = histories.get(component) ?? [];
    const good = lastGood(input, component, history, workloadsOf(workloads, component.name));
    return good ? [[`${component.key}_version`, good.version] as const] : [];
  });
  return { ...previous, ...Object.fromEntries(versions) };
}

/** Changes show the spec's own text. A release's real values hold the token, and perhaps other secrets. */
function gapOf({ spec, previous = spec, state, observed }: Input, component: Component): Gap | undefined {
  const [versionField, valuesField] = [`${component.key}_version`, `${component.key}_values`] as const;
  const { site, histories } = observed?.facts.helm ?? {};
  const history = histories?.get(component);
  const installed = installedContent(component, history, state);
  if (!site || !installed) {
    const [from, to] = ['(not installed)', spec[versionField] ?? '(latest)'];
    return { component, isInstalled: false, changes: [{ path: versionField, from, to, effect: 'in-place' }] };
  }

  const inputs = { component, spec, previous, site };
  const target = targetOf(inputs, installed);
  const hasOtherValues =
    !sameJson(installed.values, target.values) || (component.tokenAt && site.token === undefined);
  const status = history?.at(-1)?.status;
  const changes: Change[] = [];
  if (!sameVersion(target.version, installed.version)) {
    changes.push({ path: versionField, from: installed.version, to: target.version, effect: 'upgrade' });
  }
  if (hasOtherValues && valuesWereEdited(inputs)) {
    changes.push(...editsOf(inputs, [valuesField], 'upgrade'));
  } else if (hasOtherValues || status !== 'deployed') {
    // Not `upgrade`: a rollback returns to these other values, and its gate has to accept them.
    const from = hasOtherValues ? '(the release has other values)' : `(the release is ${status})`;
    changes.push({ path: valuesField, from, to: '(as in the manifest)', effect: 'restart' });
  }
  const isUnclaimed = !(component.name in state.releases);
  return hasOtherValues || isUnclaimed || changes.length > 0
    ? { component, isInstalled: true, changes }
    : undefined;
}

function upgradeSteps(gaps: readonly Gap[]): Step[] {
  if (gaps.length === 0) return [];
  const namesOf = (some: readonly Gap[]): { releases: string[] } => ({
    releases: some.map(({ component }) => component.name),
  });
  const moving = gaps.filter(({ component, changes }) =>
    changes.some(({ path }) => path === `${component.key}_version`),
  );
  const findCharts = step('find-charts', 'releases', 'Check that the charts exist', namesOf(moving));
  const noteRevisions = step('note-revisions', 'releases', "Note the releases' revisions", namesOf(gaps));
  const upgrades = gaps.map(({ component }) => releaseStep('deploy', 'Upgrade', component));
  return [
    ...inPhase('preflight', [moving.length > 0 && findCharts]),
    ...inPhase('snapshot', [noteRevisions]),
    ...inPhase('upgrade', upgrades),
  ];
}

function notesOn({ spec, previous = spec, state }: Input): string[] {
  const ignored = wantedComponents(spec).filter(
    (component) =>
      belongsToCastai(component, spec) &&
      state.releases[component.name] === 'installed' &&
      pinnedVersion(component, spec) !== pinnedVersion(component, previous),
  );
  return [
    ...ignored.map(
      ({ key, name }) =>
        `${key}_version has no effect now: CAST AI upgrades ${name} itself, unless self_managed is set.`,
    ),
    ...(spec.install_omni && spec.self_managed
      ? ['With self_managed, Omni is neither installed, changed nor removed.']
      : []),
  ];
}
