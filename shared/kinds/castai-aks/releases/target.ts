/** The chart version and the values that a release should have, and the facts that they are rendered from. */
import { sameJson, SlipwayError, valueAt, withValueAt } from '../../../sdk/core.ts';
import { lastDeployed, wasDeployed, type ReleaseHistory, type Revision } from '../../../sdk/helm/history.ts';
import {
  mergeValues,
  pathOfSet,
  readValues,
  subtractValues,
  valueOfSet,
  type HelmValues,
} from '../../../sdk/helm/values.ts';
import { aksId, aksSchema, arm, pathOf } from '../api/azure.ts';
import { ownCluster, type Cluster } from '../api/castai.ts';
import { readRelease } from '../api/kubernetes.ts';
import { INHERITED_TOKEN, storedToken } from '../registration.ts';
import type { Checkpoint, Session, Spec } from '../types.ts';
import { AGENT, OMNI, wantedComponents, type Component, type Site } from './catalogue.ts';

export interface Target {
  /** Undefined is the latest. */
  readonly version: string | undefined;
  readonly values: HelmValues;
}

/** All that a release's values are rendered from. */
interface RenderInput {
  readonly component: Component;
  readonly spec: Spec;
  readonly previous: Spec;
  readonly site: Site;
}

export function pinnedVersion({ key }: Component, spec: Spec): string | undefined {
  return spec[`${key}_version`];
}

export function belongsToCastai(component: Component, spec: Spec): boolean {
  return component.isUpgradedByCastai === true && !spec.self_managed;
}

/** `installed` is what the release has now. Without it, this is a first install. */
export function targetOf(input: RenderInput, installed?: Pick<Revision, 'version' | 'values'>): Target {
  const { component, spec, previous } = input;
  const pinned = pinnedVersion(component, spec);
  if (!installed) return { version: pinned, values: render(input, spec, 'install') };
  const ours = render(input, spec, 'update');
  if (!belongsToCastai(component, spec)) return { version: pinned ?? installed.version, values: ours };

  // What CAST AI added stays. What an earlier spec added goes.
  const oursBefore = render(input, { ...previous, self_managed: false }, 'update');
  const theirs = subtractValues(installed.values, { ...oursBefore, managedByCASTAI: false });
  return { version: installed.version, values: mergeValues(theirs, ours) };
}

export function sameVersion(left: string | undefined, right: string): boolean {
  return left === undefined || left.replace(/^v/, '') === right.replace(/^v/, '');
}

/** Whether the newest revision is deployed, and is the target. */
export function isDeployed(history: ReleaseHistory, { version, values }: Target): boolean {
  const head = history.at(-1);
  return head?.status === 'deployed' && sameVersion(version, head.version) && sameJson(head.values, values);
}

/** Whether the two specs ask for different values of an installed release. */
export function valuesWereEdited(input: RenderInput): boolean {
  return !sameJson(render(input, input.previous, 'update'), render(input, input.spec, 'update'));
}

/**
 * The revision that the upgrade found. If that was left by an earlier try of the same upgrade, it is the newest
 * before it that fits the old spec. One that holds a token since replaced will not do.
 */
export function revisionToRestore(
  input: RenderInput,
  history: ReleaseHistory,
  checkpoint: Checkpoint | undefined,
): Revision | undefined {
  const { component, spec, previous, site } = input;
  const pinned = belongsToCastai(component, spec) ? undefined : pinnedVersion(component, spec);
  const candidates = history
    .filter((revision) => wasDeployed(revision) && revision.number <= (checkpoint?.revision ?? Infinity))
    .filter(({ version }) => sameVersion(pinned ?? checkpoint?.version, version))
    .filter(({ values }) => !component.tokenAt || valueAt(values, component.tokenAt) === site.token);
  const fits = (revision: Revision, aim: RenderInput): boolean =>
    sameJson(revision.values, targetOf(aim, revision).values);
  const found = candidates.find(({ number }) => number === checkpoint?.revision);
  const isOfFailedSpec = found && fits(found, { ...input, spec: previous, previous: spec });
  return found && !isOfFailedSpec ? found : candidates.findLast((revision) => fits(revision, input));
}

type Occasion = 'install' | 'update';

function render({ component, site }: RenderInput, spec: Spec, occasion: Occasion): HelmValues {
  // CAST AI configures its evictor through these same values, so after the install they are its own.
  const takesSets = !(component.key === 'evictor' && occasion === 'update' && !spec.self_managed);
  const labels = Object.entries(takesSets && component.takesLabels ? spec.castai_components_labels : {});
  const layered = mergeValues(
    component.defaults?.(spec, site) ?? {},
    scaling(component, spec, occasion),
    labels.length > 0
      ? { podLabels: Object.fromEntries(labels.map(([key, value]) => [key, String(value)])) }
      : {},
    ...spec[`${component.key}_values`].map((document) => readValues(document) ?? {}),
  );
  const chosen = (takesSets ? setsFor(component, spec) : []).reduce(
    (values, [name, value]) =>
      withValueAt(values, pathOfSet(name), typeof value === 'string' ? valueOfSet(value) : value),
    layered,
  );
  const values = mergeValues(chosen, component.fixed?.(site) ?? {});
  return component.tokenAt ? withValueAt(values, component.tokenAt, site.token) : values;
}

function setsFor(component: Component, spec: Spec): [string, unknown][] {
  if (component === OMNI) return [];
  const extraArgs = Object.entries((component.key === 'kvisor' && spec.kvisor_controller_extra_args) || {});
  return [
    ...Object.entries(spec.castai_components_sets),
    ...extraArgs.map(([name, value]): [string, unknown] => [
      `controller.extraArgs.${name.replace(/\W/g, '\\$&')}`,
      value,
    ]),
  ];
}

/** The evictor and the pod pinner start with no pods, and CAST AI scales them once its policies enable them. */
function scaling({ isEnabled }: Component, spec: Spec, occasion: Occasion): HelmValues {
  if (!isEnabled) return {};
  if (!spec.self_managed) return occasion === 'install' ? { replicaCount: 0 } : {};
  return { managedByCASTAI: false, ...(isEnabled(spec) === false ? { replicaCount: 0 } : {}) };
}

export async function siteOf(session: Session, cluster: Cluster, agent: ReleaseHistory): Promise<Site> {
  return {
    clusterId: cluster.id,
    organizationId: cluster.organizationId,
    apiUrl: session.connection.endpoint,
    token: storedToken(session) ?? inheritedToken(session, agent),
    network: wantedComponents(session.spec).includes(OMNI) ? await readNetwork(session) : undefined,
  };
}

/** For a step. An inherited token goes to the vault first, so that it is masked in Helm's errors. */
export async function renderInputFor(session: Session, component: Component): Promise<RenderInput> {
  const { spec, previous = spec } = session;
  const isStored = storedToken(session) !== undefined;
  const cluster = await ownCluster(session);
  const site = await siteOf(session, cluster, isStored ? [] : await readRelease(session, AGENT));
  if (site.token === undefined) {
    throw new SlipwayError(
      'vendor',
      `There is no cluster token for ${component.name}. Apply the manifest to get one.`,
    );
  }
  if (!isStored) await session.vault.put(INHERITED_TOKEN, site.token);
  return { component, spec, previous, site };
}

export async function readNetwork(session: Session): Promise<NonNullable<Site['network']>> {
  const aks = await arm(session).get(pathOf(aksId(session.spec)), aksSchema);
  const { fqdn, privateFQDN, networkProfile } = aks.properties;
  if (networkProfile?.podCidr) return { host: fqdn || privateFQDN, ...networkProfile };
  throw new SlipwayError(
    'refused',
    'install_omni needs a cluster with a pod CIDR (kubenet or Azure CNI Overlay), and Azure shows none for this one.',
  );
}

function inheritedToken(session: Session, agent: ReleaseHistory): string | undefined {
  const token = session.state.isImported && valueAt(lastDeployed(agent)?.values, AGENT.tokenAt ?? []);
  if (typeof token !== 'string' || token === '') return undefined;
  session.redact(token);
  return token;
}
