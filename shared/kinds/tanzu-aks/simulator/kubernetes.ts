/** Each cluster's own Kubernetes API, on the simulator's port. */
import { KUBERNETES_ROUTES, kubernetesFailure, readKubernetes } from '../../../sdk/simulator/index.ts';
import type { Handler, Routes } from '../../../sdk/simulator/index.ts';
import type { Organization } from './organization.ts';

export const KUBECONFIG_TOKEN = 'sandbox-kubeconfig-token';

const BASE = '/kubernetes';

export function kubernetesPath(id: string): string {
  return `${BASE}/${encodeURIComponent(id)}`;
}

export function kubernetesRoutes(organization: Organization): Routes {
  const read: Handler = ({ headers, query }, id, ...segments) => {
    if (headers.authorization !== `Bearer ${KUBECONFIG_TOKEN}`) return kubernetesFailure(401, 'Unauthorized');
    const view = organization.actual(id);
    if (!view || organization.get(id)?.isBroken) return { status: 503, body: 'Service Unavailable' };
    const version = `v${organization.runningVersion(id)}`;
    const nodes = view.pools.flatMap(({ fullName, spec }) =>
      Array.from({ length: spec.count ?? 0 }, (_, index) => ({
        name: `aks-${fullName.name}-${index}`,
        kubeletVersion: version,
        isReady: true,
      })),
    );
    const cluster = { version, nodes, isApplicationBroken: organization.isApplicationBroken(id) };
    return readKubernetes(cluster, organization.faults, `/${segments.join('/')}`, query);
  };
  return Object.fromEntries(
    KUBERNETES_ROUTES.map((route) => [route.replace(' ', ` ${BASE}/:cluster`), read]),
  );
}
