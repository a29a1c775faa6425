/** Divides a rollout's clusters into stages, and each stage into waves. */
import { shorten, SlipwayError } from '../../model/errors.ts';
import type { Manifest } from '../../model/manifest.ts';
import { parseOrder, type Order } from '../../model/rollout-order.ts';
import type { RolloutRequest } from '../../model/rollout.ts';
import { suggest } from '../../model/validation.ts';

interface Member {
  readonly desired: Manifest;
}

type Staged<Target> = Target & { readonly stage?: string };

const NAMES_LIMIT = 1000;

/** `targets` are those of the `selected` clusters that would change, the best canary first. */
export function inWaves<Target extends Member>(
  targets: Target[],
  selected: Manifest[],
  request: RolloutRequest,
): Staged<Target>[][] {
  const { canary, wave } = request;
  const order = request.order === undefined ? undefined : parseOrder(request.order);
  if (order) assertAllPlaced(selected, order);
  if (typeof canary !== 'number') assertSelected(canary, selected);

  const stages: Staged<Target>[][] = order ? inStages(targets, order) : [targets];
  const [first] = stages;
  if (!first?.length) return [];
  const canaries = typeof canary === 'number' ? first.slice(0, canary) : namedCanaries(canary, stages);
  const later = stages.flatMap((stage) => {
    // A share of the whole fleet could be all of its last stage.
    const size = typeof wave === 'number' ? wave : Math.ceil((stage.length * parseInt(wave, 10)) / 100);
    const rest = stage.filter((target) => !canaries.includes(target));
    return Array.from({ length: Math.ceil(rest.length / size) }, (_, index) =>
      rest.slice(index * size, (index + 1) * size),
    );
  });
  return [canaries, ...later];
}

/** Leaves out the stages that have nothing to change. */
function inStages<Target extends Member>(targets: Target[], { label, stages }: Order): Staged<Target>[][] {
  return stages
    .map((stage) =>
      targets.filter(({ desired }) => desired.labels[label] === stage).map((each) => ({ ...each, stage })),
    )
    .filter((members) => members.length > 0);
}

function assertAllPlaced(selected: Manifest[], { label, stages }: Order): void {
  const unplaced = selected
    .filter(({ labels }) => !stages.some((stage) => labels[label] === stage))
    .map(({ name, labels }) =>
      Object.hasOwn(labels, label) ? `${name} (${label}=${labels[label]})` : `${name} (no label ${label})`,
    );
  if (unplaced.length === 0) return;
  throw notStarted(
    `The order does not place ${listOf(unplaced.sort())}.`,
    'Add to the order, label the clusters, or leave them out with the selector.',
  );
}

function assertSelected(canaries: string[], selected: Manifest[]): void {
  const names = selected.map(({ name }) => name);
  const stray = canaries.find((name) => !names.includes(name));
  if (stray === undefined) return;
  throw notStarted(
    `The canary "${stray}" is not among the selected clusters.`,
    `Name one that is; ${shorten(suggest(stray, names), NAMES_LIMIT)}`,
  );
}

function namedCanaries<Target extends Staged<Member>>(
  names: string[],
  [first = [], ...later]: Target[][],
): Target[] {
  const isNamed = ({ desired }: Target): boolean => names.includes(desired.name);
  const choices = `Name one of ${listOf(first.map(({ desired }) => desired.name))}, or give a count.`;
  const late = later.flat().find(isNamed);
  if (late) {
    throw notStarted(
      `The canary "${late.desired.name}" is in the stage ${late.stage}, but ${first[0]?.stage} goes first.`,
      choices,
    );
  }
  const canaries = first.filter(isNamed);
  if (canaries.length > 0) return canaries;
  throw notStarted(`The change is already on ${listOf(names)}, which leaves no canary.`, choices);
}

function listOf(names: string[]): string {
  return shorten(names.join(', '), NAMES_LIMIT);
}

function notStarted(cause: string, advice: string): SlipwayError {
  return new SlipwayError('invalid', `${cause} Nothing was started. ${advice}`);
}
