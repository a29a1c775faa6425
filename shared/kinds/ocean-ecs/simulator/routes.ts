import { digestOf, isoTime, valueAt } from '../../../sdk/core.ts';
import { Rejection, wrapRoutes } from '../../../sdk/simulator/index.ts';
import type { Faults, Reply, Routes } from '../../../sdk/simulator/index.ts';
import { merged, type Account } from './account.ts';
import { envelope, itemsReply, refusal, validated } from './envelope.ts';
import { activeInstances, beginRoll, newId, resize, runningRoll, showRoll } from './fleet.ts';
import type { RollOutcome, Fleet, Roll } from './fleet.ts';
import { clusterRequestSchema, rollRequestSchema, settingsSchema, stopRequestSchema } from './shapes.ts';

const CLUSTERS = '/ocean/aws/ecs/cluster';

export function routesOf(account: Account, faults: Faults): Routes {
  const { quirks, clock } = account;
  const routes: Routes = {
    [`GET ${CLUSTERS}`]: () => clustersReply(account.listed(), quirks.hidesUserData),
    [`GET ${CLUSTERS}/:id`]: (_request, id) => {
      if (!quirks.emptyReads) return clustersReply([found(account.visible(id))], quirks.hidesUserData);
      quirks.emptyReads -= 1;
      return clustersReply([], false);
    },

    [`POST ${CLUSTERS}`]: ({ body }) => {
      const { cluster } = validated(clusterRequestSchema, body);
      const settings = validated(settingsSchema, merged({}, cluster));
      ensureProfileKnown(account, cluster);
      const times = { createdAt: clock.now(), updatedAt: clock.now() };
      const fleet: Fleet = { id: newId('o'), settings, ...times, instances: [], rolls: [], log: [] };
      resize(fleet, clock);
      account.accept({ id: fleet.id, fleet });
      return clustersReply([fleet], true);
    },

    [`PUT ${CLUSTERS}/:id`]: ({ body, query }, id) => {
      const fleet = found(account.actual(id));
      const { cluster } = validated(clusterRequestSchema, body);
      if ('region' in cluster) throw refusal('ValidationError', '"region" is not allowed');
      const settings = validated(settingsSchema, merged(fleet.settings, cluster));
      ensureProfileKnown(account, cluster);
      if (quirks.ignoresTarget) settings.capacity.target = fleet.settings.capacity.target;
      Object.assign(fleet, { settings, updatedAt: clock.now() });
      if (query.get('autoApplyTags') === 'true') {
        for (const instance of fleet.instances)
          instance.tags = settings.compute.launchSpecification.tags ?? [];
      }
      resize(fleet, clock);
      account.accept({ id, fleet });
      return clustersReply([fleet], quirks.hidesUserData);
    },

    [`DELETE ${CLUSTERS}/:id`]: (_request, id) => {
      if (!account.actual(id)) throw notFound('DELETE');
      account.accept({ id });
      return envelope(200, {});
    },

    [`GET ${CLUSTERS}/:id/containerInstances`]: (_request, id) => {
      const { instances, isCutOff } = found(account.visible(id));
      const joined = isCutOff || quirks.instancesCannotJoin ? 'Failed' : 'Registered';
      const items = instances.map(({ id: instanceId, joinsAt }) => ({
        instanceId,
        registrationStatus: clock.now() < joinsAt ? 'Registering' : joined,
      }));
      return itemsReply('aws:ecs:containerInstances', items);
    },

    [`GET ${CLUSTERS}/:id/log`]: ({ query }, id) => {
      if (!query.has('fromDate') || !query.has('toDate'))
        throw refusal('ValidationError', 'Two dates are required.');
      const items = found(account.visible(id))
        .log.filter(({ at }) => Number(query.get('fromDate')) <= at && at <= Number(query.get('toDate')))
        .map(({ at, ...entry }) => ({ ...entry, createdAt: isoTime(at) }));
      return itemsReply('cluster:log', items);
    },

    [`GET ${CLUSTERS}/:id/roll`]: (_request, id) => {
      const fleet = found(account.visible(id));
      return rollsReply(fleet, fleet.rolls);
    },

    [`GET ${CLUSTERS}/:id/roll/:rollId`]: (_request, id, rollId) => {
      const fleet = found(account.visible(id));
      const roll = fleet.rolls.find((candidate) => candidate.id === rollId);
      if (!roll) throw refusal('GENERAL_ERROR', 'There is no such roll.');
      return rollsReply(fleet, [roll]);
    },

    [`POST ${CLUSTERS}/:id/roll`]: ({ body }, id) => {
      const fleet = found(account.actual(id));
      const request = validated(rollRequestSchema, body).roll;
      if (runningRoll(fleet)) throw refusal('CLUSTER_ROLL_ALREADY_IN_PROGRESS', 'A roll is in progress.');
      if (activeInstances(fleet).length === 0) {
        throw refusal('CLUSTER_HAS_NO_ACTIVE_INSTANCES', 'The cluster has no active instances.');
      }
      const roll = beginRoll(fleet, request, outcomeOfRoll(fleet, account, faults), clock);
      account.accept({ id, fleet });
      return rollsReply(fleet, quirks.omitsRollId ? [] : [roll]);
    },

    [`PUT ${CLUSTERS}/:id/roll/:rollId`]: ({ body }, id, rollId) => {
      const fleet = found(account.actual(id));
      validated(stopRequestSchema, body);
      const roll = runningRoll(fleet);
      if (roll?.id !== rollId) throw refusal('GENERAL_ERROR', 'The roll is not in progress.');
      roll.status = 'STOPPED';
      account.accept({ id, fleet });
      return rollsReply(fleet, [roll]);
    },
  };

  return wrapRoutes(routes, (handle) => (request, ...ids) => {
    const isDenied = ids[0] !== undefined && account.denies(ids[0]);
    return isDenied ? notFound(request.method).reply : handle(request, ...ids);
  });
}

/** Spot knows no rollback. Here it is a roll that follows a bad one, with another specification. */
function outcomeOfRoll(fleet: Fleet, { quirks }: Account, faults: Faults): RollOutcome {
  const scripted = quirks.nextRolls?.shift();
  if (scripted === 'refused') throw new Rejection(envelope(400, {}));
  if (scripted) return scripted;
  const last = fleet.rolls.at(-1);
  const isRollback =
    last && last.fate !== 'success' && last.launchDigest !== digestOf(fleet.settings.compute);
  return faults.take(isRollback ? 'fail-rollback' : 'fail-upgrade') ? 'failure' : 'success';
}

function ensureProfileKnown({ quirks, clock }: Account, cluster: unknown): void {
  const profile = valueAt(cluster, ['compute', 'launchSpecification', 'iamInstanceProfile']);
  if (profile && clock.now() < (quirks.profilesKnownFrom ?? 0)) {
    throw refusal(
      'InvalidParameterValue',
      'The value for iamInstanceProfile is invalid. Invalid IAM Instance Profile',
    );
  }
}

/** The code for a delete is not documented, so the simulator gives one that says nothing. */
function notFound(method: string): Rejection {
  return method === 'DELETE'
    ? refusal('GENERAL_ERROR', 'Could not delete the cluster.')
    : refusal('CANT_GET_OCEAN_CLUSTER', 'Could not get the Ocean cluster.');
}

function found(fleet: Fleet | undefined): Fleet {
  if (!fleet) throw notFound('GET');
  return fleet;
}

function clustersReply(fleets: Fleet[], hidesUserData: boolean | undefined): Reply {
  const items = fleets.map(({ id, settings, createdAt, updatedAt }) => {
    const isMasked = hidesUserData && settings.compute.launchSpecification.userData !== undefined;
    const mask = isMasked ? { compute: { launchSpecification: { userData: '__hidden__' } } } : {};
    return merged(settings, { ...mask, id, createdAt: isoTime(createdAt), updatedAt: isoTime(updatedAt) });
  });
  return itemsReply('aws:ecs', items);
}

function rollsReply(fleet: Fleet, rolls: Roll[]): Reply {
  const items = rolls.map((roll) => showRoll(fleet, roll));
  return itemsReply('aws:ecs:cluster:roll', items);
}
