/** The Kubernetes version and the node images. Azure moves both by itself, and Slipway never asks for the move back. */
import { formatPath, SlipwayError } from '../../../sdk/core.ts';
import type { Change, DriverPlan, ExistingInput, RollbackPlan } from '../../../sdk/core.ts';
import { inPhase } from '../../../sdk/steps.ts';
import { step, type TanzuStep } from '../actions/actions.ts';
import { cannotDowngrade } from '../actions/upgrade.ts';
import { hasFailed, health, isReady, readinessForChange } from '../phases.ts';
import type { Pool } from '../spec/pool.ts';
import type { Spec } from '../spec/spec.ts';
import type { TanzuAks } from '../types.ts';
import { compareVersions, nextMinor, satisfies } from '../versions.ts';
import { needsRecreation } from './pools.ts';

type Input = ExistingInput<TanzuAks>;

interface Move {
  readonly step: TanzuStep;
  readonly change: Change;
  /** An earlier operation began it, and did not see it end well. */
  readonly resumes: boolean;
}

const VERSION_PATH = 'config.kubernetes_version';

const IRREVERSIBLE =
  'AKS can neither stop a version upgrade nor downgrade, so Azure carries on to the new version regardless.';

export function planUpgrade(input: Input): DriverPlan & { notes: string[] } {
  const moves = [...versionMove(input), ...imageMoves(input)];
  const version = versionOf(input.spec);
  // A half-upgraded cluster would not pass the check, and is not what a rollback should aim for.
  const needsPreparation = moves.length > 0 && !moves.some(({ resumes }) => resumes);
  const preflight = step('preflight', 'cluster', 'Check that the cluster is ready', {});
  const snapshot = step('snapshot', 'cluster', 'Note the version and the node images', { version });
  const preparation = [...inPhase('preflight', [preflight]), ...inPhase('snapshot', [snapshot])];
  const running = versionOf(input.observed.spec);
  const upgrades = moves.map((move) => ({ ...move.step, gated: true }));
  const movesVersion = upgrades.some(({ action }) => action === 'upgrade');
  return {
    steps: [...(needsPreparation ? preparation : []), ...inPhase('upgrade', upgrades)],
    changes: moves.map(({ change }) => change),
    notes: [
      ...(compareVersions(running, version) > 0
        ? [`The cluster has moved on to Kubernetes ${running}, and stays there.`]
        : []),
      ...(movesVersion ? ['AKS never downgrades: once the version has moved, there is no rollback.'] : []),
    ],
    onCancel: movesVersion ? { irreversible: IRREVERSIBLE } : undefined,
  };
}

function versionMove({ spec, previous, observed, state }: Input): Move[] {
  const [running, wanted] = [versionOf(observed.spec), versionOf(spec)];
  const applied = previous && versionOf(previous);
  const gap = compareVersions(running, wanted);
  if (gap > 0) {
    const isLowered = applied !== undefined && compareVersions(applied, wanted) > 0;
    const channel = spec.config.auto_upgrade_config?.upgrade_channel ?? 'NONE';
    const upgradesItself = ['PATCH', 'STABLE', 'RAPID'].includes(channel);
    if (applied === wanted || (upgradesItself && !isLowered)) return [];
    throw refusal(
      `AKS never downgrades, and the cluster runs ${running}. Set it to that, or to a later version.`,
    );
  }
  if (compareVersions(wanted, nextMinor(running)) > 0) {
    throw refusal(
      `AKS upgrades one minor version at a time, and the cluster runs ${running}. Go to ${nextMinor(running)} first.`,
    );
  }

  // A failed upgrade still shows the new version, so the version alone proves nothing.
  const { cluster } = observed.facts;
  const isUnfinished =
    applied !== undefined && !satisfies(running, applied) && applied !== wanted && !isReady(cluster);
  if (gap === 0 && !isUnfinished) return [];
  const upgrade = step('upgrade', wanted, `Upgrade Kubernetes to ${wanted}`, { version: wanted });
  return [
    {
      step: { ...upgrade, disruptive: true },
      change: { path: VERSION_PATH, from: gap === 0 ? applied : running, to: wanted, effect: 'upgrade' },
      resumes: gap === 0 || (hasFailed(cluster) && state.snapshot?.target === wanted),
    },
  ];
}

/** An image is sent only when the manifest changes it, since every upgrade of the version brings a newer one. */
function imageMoves({ spec, previous, observed }: Input): Move[] {
  return spec.nodepool.flatMap((pool, index) => {
    const { name, node_image_version: image } = pool;
    const [current, wire] = [poolNamed(observed.spec, name), observed.facts.pools.get(name)];
    const applied = poolNamed(previous, name)?.node_image_version;
    if (image === undefined || image === applied || !current || !wire || needsRecreation(current, pool))
      return [];
    const resumes = current.node_image_version === image;
    if (resumes && (isReady(wire) || !poolNamed(previous, name))) return [];
    const path = formatPath(['nodepool', index, 'node_image_version']);
    return {
      step: imageStep(name, image, `Upgrade the node image of ${name}`),
      change: { path, from: resumes ? applied : current.node_image_version, to: image, effect: 'upgrade' },
      resumes,
    };
  });
}

/** An upgrade sends nothing but the version and images, so the images are all that there is to restore. */
export function planRollback(input: Input): RollbackPlan {
  const { spec, previous = spec, observed } = input;
  const { snapshot } = input.state;
  const [running, old, failed] = [versionOf(observed.spec), versionOf(spec), versionOf(previous)];
  // An upgrade begun by an earlier release aims at the stored version, which Azure may have left long before.
  const hasSnapshot = snapshot && (old === failed || !satisfies(snapshot.version, failed));
  const version = hasSnapshot && !satisfies(running, old) ? snapshot.version : old;
  const isIdle = readinessForChange(observed.facts).status !== 'pending';
  if (isIdle && !satisfies(running, version)) return { impossible: cannotDowngrade(running) };

  const restorations = previous.nodepool.flatMap(({ name, node_image_version: tried }) => {
    const applied = poolNamed(spec, name)?.node_image_version;
    const image = imageInSnapshot(snapshot, name) ?? applied;
    const wasMoved = tried !== undefined && tried !== applied && observed.facts.pools.has(name);
    return wasMoved && image !== undefined ? imageStep(name, image, `Restore the node image of ${name}`) : [];
  });
  const condition = health(input);
  if (isIdle && restorations.length === 0 && condition.status === 'failed')
    return {
      impossible: `The upgrade left nothing to restore, and the cluster is not healthy. ${condition.reason}`,
    };

  const title = `Confirm that the cluster is still on Kubernetes ${version}`;
  const confirmation = step('confirm-version', 'cluster', title, { version });
  return { steps: inPhase('rollback', [confirmation, ...restorations.toReversed()]) };
}

/** An image that the upgrade does not move is left as the manifest has it, so that a rollback pins nothing new. */
export function runningSpec({
  spec,
  previous,
  observed,
  state: { snapshot },
}: Input & { previous: Spec }): Spec {
  const { cluster, pools } = observed.facts;
  const [shown, stored] = [versionOf(observed.spec), versionOf(previous)];
  const isAllReady = [cluster, ...pools.values()].every(isReady);
  const isUnfinished =
    snapshot &&
    !isAllReady &&
    satisfies(shown, snapshot.target) &&
    compareVersions(stored, snapshot.target) < 0;
  const version = isUnfinished ? snapshot.version : shown;

  // "1.30" stands for any patch, so it cannot be the way back from an upgrade to one of them.
  const isToPatch = versionOf(spec) !== stored && satisfies(versionOf(spec), stored);
  const isAsStored = satisfies(version, stored) && !isToPatch;
  return withVersions(previous, isAsStored ? stored : version, ({ name, node_image_version: applied }) => {
    const [wire, wanted] = [pools.get(name), poolNamed(spec, name)?.node_image_version];
    if (!wire || wanted === undefined || wanted === applied) return applied;
    const running = poolNamed(observed.spec, name)?.node_image_version;
    return (isReady(wire) ? running : imageInSnapshot(snapshot, name)) ?? applied;
  });
}

export function upgradedSpec(previous: Spec, desired: Spec): Spec {
  return withVersions(previous, versionOf(desired), (pool) => {
    return (poolNamed(desired, pool.name) ?? pool).node_image_version;
  });
}

/** Every upgrade of the version brings a newer image, so the manifest's images wait for the last hop. */
export function specAt(previous: Spec, desired: Spec, version: string): Spec {
  return withVersions(desired, version, ({ name }) => poolNamed(previous, name)?.node_image_version);
}

function withVersions(spec: Spec, version: string, imageFor: (pool: Pool) => string | undefined): Spec {
  const nodepool = spec.nodepool.map((pool) => ({ ...pool, node_image_version: imageFor(pool) }));
  return { ...spec, config: { ...spec.config, kubernetes_version: version }, nodepool };
}

function imageInSnapshot(snapshot: Input['state']['snapshot'], pool: string): string | undefined {
  return snapshot && Object.hasOwn(snapshot.images, pool) ? snapshot.images[pool] : undefined;
}

function imageStep(pool: string, image: string, title: string): TanzuStep {
  return { ...step('set-image', pool, title, { pool, image }), disruptive: true };
}

function versionOf({ config }: Spec): string {
  return config.kubernetes_version;
}

function poolNamed(spec: Spec | undefined, name: string): Pool | undefined {
  return spec?.nodepool.find((pool) => pool.name === name);
}

function refusal(reason: string): SlipwayError {
  return new SlipwayError('refused', `spec.${VERSION_PATH}: ${reason}`);
}
