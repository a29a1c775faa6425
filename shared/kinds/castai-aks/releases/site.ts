import { SlipwayError, valueAt } from '../../../sdk/core.ts';
import { lastDeployed, readHistory, type ReleaseHistory } from '../../../sdk/helm/history.ts';
import { aksId, aksSchema, arm, pathOf } from '../api/azure.ts';
import { ownCluster, type Cluster } from '../api/castai.ts';
import { kubernetes } from '../api/kubernetes.ts';
import { INHERITED_TOKEN, storedToken } from '../cluster/token.ts';
import type { Session } from '../types.ts';
import { AGENT, OMNI, wantedComponents, type Component, type Site } from './catalogue.ts';
import type { RenderInput } from './target.ts';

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
export async function siteFor(session: Session, component: Component): Promise<Site> {
  const isStored = storedToken(session) !== undefined;
  const site = await siteOf(
    session,
    await ownCluster(session),
    isStored ? [] : await readHistory(await kubernetes(session), AGENT),
  );
  if (site.token === undefined) {
    throw new SlipwayError(
      'vendor',
      `There is no cluster token for ${component.name}. Apply the manifest to get one.`,
    );
  }
  if (!isStored) await session.vault.put(INHERITED_TOKEN, site.token);
  return site;
}

export async function renderInputFor(session: Session, component: Component): Promise<RenderInput> {
  return { spec: session.spec, previous: session.previous, site: await siteFor(session, component) };
}

export async function readNetwork(session: Session): Promise<NonNullable<Site['network']>> {
  const { fqdn, privateFQDN, networkProfile } = (
    await arm(session).get(pathOf(aksId(session.spec)), aksSchema)
  ).properties;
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
