/** Cluster insights, which stay as they were until a refresh completes. */
import { isListed, minorOf, shifted, VERSIONS } from './catalogue.ts';
import { ensure, found, parse } from './errors.ts';
import { uuidOf } from './ids.ts';
import { page, passes, type ApiCall, type Operation, type Operations } from './operation.ts';
import type { Region } from './region.ts';
import { insightsFilter } from './requests.ts';
import type { ClusterState, Insight, InsightSeed } from './state.ts';
import { ensureUsable } from './updates.ts';

const ROLLBACK = 'ROLLBACK_READINESS';
const UPGRADE_CHECKS = ['Kubelet version skew', 'kube-proxy version skew', 'Cluster health issues'];

export function toInsight(state: ClusterState, region: Region, seed: InsightSeed): Insight {
  const { name, status, category = 'UPGRADE_READINESS', recommendation } = seed;
  const { kubernetesVersion = shifted(state.cluster.version, category === ROLLBACK ? -1 : 1) } = seed;
  return {
    id: seed.id ?? uuidOf(`${state.id} ${category} ${name} ${kubernetesVersion}`),
    name,
    category,
    kubernetesVersion,
    lastRefreshTime: region.epochSeconds,
    lastTransitionTime: region.epochSeconds,
    description: `Checks for: ${name}.`,
    insightStatus: {
      status,
      reason: seed.reason ?? (status === 'PASSING' ? 'No issues found.' : 'Issues found.'),
    },
    recommendation,
  };
}

function rollbackChecks(state: ClusterState, region: Region, target: string): InsightSeed[] {
  const leads = (version: string): boolean => minorOf(version) > minorOf(target);
  const others = (...types: string[]): string[] =>
    state.otherNodes
      .filter(({ type, version }) => types.includes(type) && leads(version))
      .map(({ name }) => name);
  const groups = Object.keys(state.kubelets).filter((name) => state.kubelets[name]?.some(leads));
  const offenders = {
    'Kubelet version skew': [...groups, ...others('karpenter', 'self-managed')],
    'kube-proxy version skew': state.addons
      .filter(({ addonName, addonVersion }) => addonName === 'kube-proxy' && leads(addonVersion))
      .map(({ addonVersion }) => addonVersion),
    'EKS add-on version compatibility': state.addons
      .filter(
        ({ addonName, addonVersion }) =>
          !isListed(region.settings.addonVersions, addonName, addonVersion, target),
      )
      .map(({ addonName }) => addonName),
    'Fargate pod version skew': others('fargate'),
  };
  return Object.entries(offenders).map(([name, list]) => ({
    name,
    category: ROLLBACK,
    ...(list.length === 0
      ? { status: 'PASSING' }
      : { status: 'ERROR', reason: `Not compatible with ${target}: ${list.join(', ')}` }),
  }));
}

/** It judges the installed add-ons against the next version. */
function addonCheck({ addons, cluster }: ClusterState, { settings }: Region): InsightSeed {
  const next = shifted(cluster.version, 1);
  const areListed = addons.every(({ addonName, addonVersion }) =>
    isListed(settings.addonVersions, addonName, addonVersion, next),
  );
  return {
    name: 'EKS add-on version compatibility',
    status: areListed || !VERSIONS.includes(next) ? 'PASSING' : 'ERROR',
  };
}

/** What a refresh would find now. A finding replaces EKS's own check of the same name. */
export function currentInsights(state: ClusterState, region: Region): Insight[] {
  const target = region.rollbackTarget(state);
  const seeds = [
    ...UPGRADE_CHECKS.map((name): InsightSeed => ({ name, status: 'PASSING' })),
    addonCheck(state, region),
    ...(target ? rollbackChecks(state, region, target) : []),
    ...state.findings,
  ];
  const insights = seeds.map((seed) => toInsight(state, region, seed));
  return [...new Map(insights.map((one) => [`${one.category} ${one.name}`, one])).values()];
}

function listed(state: ClusterState, region: Region): Insight[] {
  return state.insights.filter(({ category }) => category !== ROLLBACK || region.rollbackTarget(state));
}

/** A refresh is not a mutation, so `stale-reads` does not hide it. */
function readActual(route: string, run: (state: ClusterState, call: ApiCall) => object): Operation {
  return {
    route,
    scope: 'read',
    run: (state, call) => run(call.region.store.actual(state.id) ?? state, call),
  };
}

export const insightOperations: Operations = {
  ListInsights: readActual('POST /clusters/:clusterName/insights', (state, call) => {
    const { filter = {} } = parse(insightsFilter, call.input);
    const summaries = listed(state, call.region)
      .filter(
        (one) => passes(filter.categories, one.category) && passes(filter.statuses, one.insightStatus.status),
      )
      .filter((one) => passes(filter.kubernetesVersions, one.kubernetesVersion))
      .map(({ recommendation: _advice, ...summary }) => summary);
    return page(call, 'insights', summaries);
  }),
  DescribeInsight: readActual('GET /clusters/:clusterName/insights/:id', (state, { region, input }) => {
    const insight = listed(state, region).find(({ id }) => id === input.id);
    return { insight: found(insight, `No insight found for ID: ${String(input.id)}`) };
  }),
  DescribeInsightsRefresh: readActual('GET /clusters/:clusterName/insights-refresh', ({ refresh }) =>
    found(refresh, 'No insights refresh has been started for the cluster.'),
  ),
  StartInsightsRefresh: {
    route: 'POST /clusters/:clusterName/insights-refresh',
    scope: 'refresh',
    run(state, { region, action }) {
      ensureUsable(state);
      ensure(
        state.refresh?.status !== 'IN_PROGRESS',
        'An insights refresh is already in progress.',
        'InvalidRequestException',
      );
      state.refresh = { status: 'IN_PROGRESS', startedAt: region.epochSeconds };
      const insights = region.takeFailure(action) ? undefined : currentInsights(state, region);
      region.schedule(state, region.settings.seconds.insightsRefresh, { type: 'refresh', insights });
      return { status: 'IN_PROGRESS', message: 'The insights refresh has started.' };
    },
  },
};
