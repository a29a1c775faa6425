/** The Kubernetes version and the node images. Azure moves both by itself, and Slipway never asks for the move back. */
import type { ExistingInput, RollbackPlan } from '../../../model/driver.ts';
import { SlipwayError } from '../../../model/errors.ts';
import { formatPath } from '../../../model/json.ts';
import type { Change, Step } from '../../../model/plan.ts';
import { stepsIn, type Task } from '../actions/actions.ts';
import { noWayBack } from '../actions/upgrade.ts';
import { hasFailed, isReady, readinessForChange } from '../phases.ts';
import type { Pool } from '../spec/pool.ts';
import type { Spec } from '../spec/spec.ts';
import type { TanzuAks } from '../types.ts';
import { compareVersions, nextMinor, satisfies } from '../versions.ts';
import { needsRecreation } from './pools.ts';

type Input = ExistingInput<TanzuAks>;

interface Move {
  readonly task: Task;
  readonly change: Change;
  /** An earlier operation began it, and did not see it end well. */
  readonly resumes: boolean;
}

const VERSION_PATH = 'config.kubernetes_version';

export function planUpgrade(input: Input): { steps: Step[]; changes: Change[]; notes: string[] } {
  const moves = [...versionMove(input), ...imageMoves(input)];
  const version = versionOf(input.spec);
  // A half-upgraded cluster would not pass the check, and is not what a rollback should aim for.
  const needsPreparation = moves.length > 0 && !moves.some(({ resumes }) => resumes);
  const preparation = [
    ...stepsIn('preflight', {
      action: 'preflight',
      subject: 'cluster',
      title: 'Check that the cluster is ready',
      goal: {},
    }),
    ...stepsIn('snapshot', {
      action: 'snapshot',
      subject: 'cluster',
      title: 'Note the version and the node images',
      goal: { version },
    }),
  ];
  const running = versionOf(input.observed.spec);
  return {
    steps: [
      ...(needsPreparation ? preparation : []),
      ...stepsIn('upgrade', ...moves.map(({ task }) => task)),
    ],
    changes: moves.map(({ change }) => change),
    notes: [
      ...(compareVersions(running, version) > 0
        ? [`The cluster has moved on to Kubernetes ${running}, and stays there.`]
        : []),
      ...(moves.some(({ task }) => task.action === 'upgrade')
        ? ['AKS never downgrades: once the version has moved, there is no rollback.']
        : []),
    ],
  };
}

function versionMove({ spec, previous, observed, memory }: Input): Move[] {
  const [running, wanted] = [versionOf(observed.spec), versionOf(spec)];
  const applied = previous && versionOf(previous);
  const gap = compareVersions(running, wanted);
  if (gap > 0) {
    const isLowered = applied !== undefined && compareVersions(applied, wanted) > 0;
    if (applied === wanted || (upgradesItself(spec) && !isLowered)) return [];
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
  return [
    {
      task: {
        action: 'upgrade',
        subject: wanted,
        title: `Upgrade Kubernetes to ${wanted}`,
        goal: { version: wanted },
      },
      change: { path: VERSION_PATH, from: gap === 0 ? applied : running, to: wanted, effect: 'upgrade' },
      resumes: gap === 0 || (hasFailed(cluster) && memory.snapshot?.target === wanted),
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
      task: imageTask(name, image, `Upgrade the node image of ${name}`),
      change: { path, from: resumes ? applied : current.node_image_version, to: image, effect: 'upgrade' },
      resumes,
    };
  });
}

/** An upgrade sends nothing but the version and images, so the images are all that there is to restore. */
export function planRollback({ spec, previous = spec, observed, memory: { snapshot } }: Input): RollbackPlan {
  const [running, old, failed] = [versionOf(observed.spec), versionOf(spec), versionOf(previous)];
  // Azure may have moved on from the stored version long before this upgrade began.
  const version =
    snapshot && (old === failed || !satisfies(snapshot.version, failed)) ? snapshot.version : old;
  const isAtRest = readinessForChange(observed.facts).status !== 'pending';
  if (isAtRest && !satisfies(running, version)) return { impossible: noWayBack(running) };

  const restorations = previous.nodepool.flatMap(({ name, node_image_version: tried }) => {
    const applied = poolNamed(spec, name)?.node_image_version;
    const image =
      (snapshot && Object.hasOwn(snapshot.images, name) ? snapshot.images[name] : undefined) ?? applied;
    const wasMoved = tried !== undefined && tried !== applied && observed.facts.pools.has(name);
    return wasMoved && image !== undefined ? imageTask(name, image, `Restore the node image of ${name}`) : [];
  });
  const title = `Confirm that the cluster is still on Kubernetes ${version}`;
  const confirmation: Task = { action: 'confirm-version', subject: 'cluster', title, goal: { version } };
  return { steps: stepsIn('rollback', confirmation, ...restorations.toReversed()) };
}

export function upgradedSpec(previous: Spec, desired: Spec): Spec {
  return {
    ...previous,
    config: { ...previous.config, kubernetes_version: versionOf(desired) },
    nodepool: previous.nodepool.map((pool) => ({
      ...pool,
      node_image_version: (poolNamed(desired, pool.name) ?? pool).node_image_version,
    })),
  };
}

function imageTask(pool: string, image: string, title: string): Task {
  return { action: 'set-image', subject: pool, title, goal: { pool, image } };
}

function upgradesItself({ config }: Spec): boolean {
  return ['PATCH', 'STABLE', 'RAPID'].includes(config.auto_upgrade_config?.upgrade_channel ?? 'NONE');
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
