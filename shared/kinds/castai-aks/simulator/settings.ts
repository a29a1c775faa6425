/** CAST AI's node configurations, node templates, autoscaler policies and workload scaling policies. */
import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { valueAt } from '../../../sdk/core.ts';
import type { Reply, Routes } from '../../../sdk/simulator/index.ts';
import { onCluster } from './clusters.ts';
import { badField, bodyOf, castaiError, reply, updateOf, type HandlerOn } from './replies.ts';
import { configurationSchema, policiesSchema, scalingPolicySchema, templateSchema } from './shapes.ts';
import type { Document, Registration, World } from './world.ts';

type Entry = Registration['templates'][number];

const CLUSTER = '/v1/kubernetes/clusters/:id';
const SCALING = '/v1/workload-autoscaling/clusters/:id/policies';
const withName = { name: z.string().min(1) };

export function settingsRoutes(world: World): Routes {
  const routes = { ...configurationRoutes, ...templateRoutes(world), ...policyRoutes, ...scalingRoutes };
  return Object.fromEntries(
    Object.entries(routes).map(([route, handle]) => [route, onCluster(world, handle)]),
  );
}

const configurationRoutes: Record<string, HandlerOn<Registration>> = {
  [`GET ${CLUSTER}/node-configurations`]: (_request, { configurations }) => reply({ items: configurations }),
  [`POST ${CLUSTER}/node-configurations`]: (request, { configurations }) =>
    add(configurations, {
      ...bodyOf(request, configurationSchema.extend(withName)),
      id: randomUUID(),
      default: false,
      version: 1,
    }),
  [`GET ${CLUSTER}/node-configurations/:configuration`]: (_request, { configurations }, id) =>
    reply(find(configurations, 'id', id, 'node configuration')),
  [`POST ${CLUSTER}/node-configurations/:configuration`]: (request, { configurations }, id) => {
    const old = find(configurations, 'id', id, 'node configuration');
    return replace(configurations, old, {
      ...updateOf(request, configurationSchema, old, ['id', 'name', 'default', 'version']),
      id,
      default: old.default,
      version: Number(old.version) + 1,
    });
  },
  [`POST ${CLUSTER}/node-configurations/:configuration/default`]: (_request, { configurations }, id) => {
    const chosen = find(configurations, 'id', id, 'node configuration');
    for (const configuration of configurations) configuration.default = configuration === chosen;
    return reply(chosen);
  },
  [`DELETE ${CLUSTER}/node-configurations/:configuration`]: (_request, { configurations }, id) => {
    const old = find(configurations, 'id', id, 'node configuration');
    if (old.default) throw castaiError(400, 'the default node configuration cannot be deleted');
    return remove(configurations, old);
  },
};

function templateRoutes(world: World): Record<string, HandlerOn<Registration>> {
  /** CAST AI creates the default template some time after the cluster. */
  const existing = ({ templates, createdAt }: Registration): Entry[] =>
    templates.filter(
      ({ isDefault }) => !isDefault || world.hasPassed(world.seconds.defaultTemplate, createdAt),
    );
  const check = ({ configurations }: Registration, template: Document, isTheDefault: boolean): void => {
    const { configurationId, isDefault } = template;
    if (Boolean(isDefault) !== isTheDefault) throw badField('isDefault', 'there is one default template');
    if (configurationId && !configurations.some(({ id }) => id === configurationId))
      throw badField('configurationId', 'no such node configuration');
  };
  return {
    [`GET ${CLUSTER}/node-templates`]: ({ query }, cluster) => {
      const shown = existing(cluster).filter(
        ({ isDefault }) => !isDefault || query.get('includeDefault') === 'true',
      );
      return reply({ items: shown.map((template) => ({ template, stats: {} })) });
    },
    [`POST ${CLUSTER}/node-templates`]: (request, cluster) => {
      const template = bodyOf(request, templateSchema.extend(withName));
      check(cluster, template, false);
      return add(cluster.templates, { ...template, isEnabled: template.isEnabled ?? true });
    },
    [`PUT ${CLUSTER}/node-templates/:name`]: (request, cluster, name) => {
      const old = find(existing(cluster), 'name', name, 'node template');
      const template = updateOf(request, templateSchema, old, ['name']);
      check(cluster, template, old.isDefault === true);
      if (old.isDefault) cluster.templateVersion += 1;
      // An update that leaves it out turns the template off.
      return replace(cluster.templates, old, { ...template, isEnabled: template.isEnabled ?? false });
    },
    [`DELETE ${CLUSTER}/node-templates/:name`]: (_request, cluster, name) => {
      const old = find(existing(cluster), 'name', name, 'node template');
      if (old.isDefault) throw castaiError(400, 'the default node template cannot be deleted');
      return remove(cluster.templates, old);
    },
  };
}

const policyRoutes: Record<string, HandlerOn<Registration>> = {
  [`GET ${CLUSTER}/policies`]: (_request, { policies, templateVersion }) =>
    reply({ ...policies, defaultNodeTemplateVersion: String(templateVersion) }),
  [`PUT ${CLUSTER}/policies`]: (request, cluster) => {
    const update = updateOf(request, policiesSchema, cluster.policies);
    const { defaultNodeTemplateVersion: version, ...policies } = update;
    if (version && version !== String(cluster.templateVersion))
      throw castaiError(400, 'the default node template has changed, refetch the policies');
    cluster.policies = policies;
    return reply(policies);
  },
};

const scalingRoutes: Record<string, HandlerOn<Registration>> = {
  [`GET ${SCALING}`]: (_request, { scalingPolicies }) => reply({ items: scalingPolicies }),
  [`POST ${SCALING}`]: (request, { scalingPolicies }) =>
    add(scalingPolicies, { ...withOlderThresholds(bodyOf(request, scalingPolicySchema)), id: randomUUID() }),
  [`GET ${SCALING}/:policy`]: (_request, { scalingPolicies }, id) =>
    reply(find(scalingPolicies, 'id', id, 'scaling policy')),
  [`PUT ${SCALING}/:policy`]: (request, { scalingPolicies }, id) => {
    const old = find(scalingPolicies, 'id', id, 'scaling policy');
    if (old.isReadonly) throw castaiError(400, 'the policy is read-only');
    return replace(scalingPolicies, old, {
      ...withOlderThresholds(updateOf(request, scalingPolicySchema, old, ['id', 'isDefault', 'isReadonly'])),
      id,
      isDefault: old.isDefault,
    });
  },
  [`DELETE ${SCALING}/:policy`]: (_request, { scalingPolicies }, id) => {
    const old = find(scalingPolicies, 'id', id, 'scaling policy');
    if (old.isDefault || old.isReadonly) throw castaiError(400, 'the policy cannot be deleted');
    return remove(scalingPolicies, old);
  },
};

/** Terraform's provider writes a threshold as a strategy, and reads it back from the older `applyThreshold`. */
function withOlderThresholds<Policy extends Document>(policy: Policy): Policy {
  for (const name of ['cpu', 'memory']) {
    const resource = valueAt(policy, ['recommendationPolicies', name]);
    const applyThreshold = valueAt(resource, ['applyThresholdStrategy', 'percentageThreshold', 'percentage']);
    if (resource && applyThreshold !== undefined) Object.assign(resource, { applyThreshold });
  }
  return policy;
}

function find(entries: Entry[], by: 'id' | 'name', value: string, noun: string): Entry {
  const entry = entries.find((candidate) => candidate[by] === value);
  if (!entry) throw castaiError(404, `${noun} not found`);
  return entry;
}

function add(entries: Entry[], entry: Entry): Reply {
  if (entries.some(({ name }) => name === entry.name))
    throw castaiError(409, `"${entry.name}" already exists`);
  entries.push(entry);
  return reply(entry);
}

function replace(entries: Entry[], old: Entry, contents: Document): Reply {
  const entry = { ...contents, name: old.name };
  entries.splice(entries.indexOf(old), 1, entry);
  return reply(entry);
}

function remove(entries: Entry[], old: Entry): void {
  entries.splice(entries.indexOf(old), 1);
}
