/** What someone at Spot's console might do to a cluster, and what is then true of it. */
import type { Clock } from '../../../sdk/core.ts';
import { allowIf, type ClusterTruth, type OutsideAction } from '../../../sdk/simulator/index.ts';
import { activeInstances, runningRoll, type Fleet } from './fleet.ts';
import type { Quirks } from './quirks.ts';

export function truthOf(fleet: Fleet, quirks: Quirks, clock: Clock): ClusterTruth {
  const { instances, settings } = fleet;
  // A new image counts once no instance is left on the old one.
  const [oldest] = activeInstances(fleet).toSorted((left, right) => left.joinsAt - right.joinsAt);
  const version = (oldest ?? settings.compute.launchSpecification).imageId;
  if (instances.length > 0 && (fleet.isCutOff || quirks.instancesCannotJoin)) {
    return { version, condition: 'broken' };
  }
  const isScaling = instances.some(({ joinsAt, leavesAt }) => clock.now() < (leavesAt ?? joinsAt));
  return { version, condition: isScaling || runningRoll(fleet) ? 'busy' : 'healthy' };
}

/** Edits `fleet`, and returns a sentence that says how. */
export function actOutside(fleet: Fleet, action: OutsideAction): string {
  const { name, capacity, compute } = fleet.settings;
  switch (action) {
    case 'change':
      allowIf(capacity.maximum > 0, `${name} is stopped.`);
      capacity.maximum += 1;
      return `Raised the maximum size of ${name} to ${capacity.maximum}.`;
    case 'upgrade': {
      allowIf(!runningRoll(fleet), `A roll of ${name} is in progress.`);
      const imageId = nextImage(compute.launchSpecification.imageId);
      for (const holder of [compute.launchSpecification, ...fleet.instances]) holder.imageId = imageId;
      return `Moved ${name} and its instances to the image ${imageId}.`;
    }
    case 'break':
      allowIf(!fleet.isCutOff, `${name} is broken already.`);
      allowIf(activeInstances(fleet).length > 0, `${name} has no instances.`);
      fleet.isCutOff = true;
      return `Cut the instances of ${name} off from ECS.`;
    case 'repair':
      allowIf(fleet.isCutOff === true, `${name} is not broken.`);
      fleet.isCutOff = undefined;
      return `Let the instances of ${name} join ECS again.`;
  }
}

/** Every digit after the first moves on by one, as in the examples: ami-0a11a is followed by ami-0b22b. */
function nextImage(imageId: string): string {
  return imageId.replace(/(?<=-.+)[\da-f]/g, (digit) => ((Number.parseInt(digit, 16) + 1) % 16).toString(16));
}
