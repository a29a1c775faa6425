import { parse } from 'yaml';
import { scanReadiness, type ScanOptions } from '../../../shared/engine/readiness/scan.ts';
import { KubernetesClient } from '../../../shared/sdk/kubernetes/client.ts';
import { optionsOf } from '../../readiness/fake-api.ts';
import { startKubeApiserver, type KubeOptions } from '../support/kube-apiserver.ts';
import { clientOf } from '../support/kube-client.ts';

export type Cluster = Awaited<ReturnType<typeof startCluster>>;

const RBAC = '/apis/rbac.authorization.k8s.io/v1';

/** The grants that docs/readiness.md lists. */
export const GRANTS = {
  findings: [
    ...Object.entries({
      '': ['pods', 'nodes'],
      apps: ['deployments', 'statefulsets'],
      policy: ['poddisruptionbudgets'],
      'discovery.k8s.io': ['endpointslices'],
      'admissionregistration.k8s.io': ['mutatingwebhookconfigurations', 'validatingwebhookconfigurations'],
      'apiregistration.k8s.io': ['apiservices'],
      'apiextensions.k8s.io': ['customresourcedefinitions'],
    }).map(([group, resources]) => listing(group, ...resources)),
    { nonResourceURLs: ['/metrics'], verbs: ['get'] },
  ],
  namespaces: [listing('', 'namespaces')],
  helm: [listing('', 'secrets')],
};

export function listing(group: string, ...resources: string[]) {
  return { apiGroups: [group], resources, verbs: ['list'] };
}

/** A real Kubernetes API with its controllers, and a scan of it through the real client. */
export async function startCluster(options: KubeOptions = {}) {
  const server = await startKubeApiserver({ controllers: true, ...options });
  const call = clientOf(server.kubeconfig);
  const ca = parse(server.kubeconfig).clusters[0].cluster['certificate-authority-data'];
  const api = (token: string = server.token) =>
    new KubernetesClient({ server: server.url, ca, token }, new AbortController().signal);
  let accounts = 0;

  return {
    ...server,
    call,
    api,
    scan: (changes: Partial<ScanOptions> = {}, token?: string) =>
      scanReadiness(api(token), optionsOf(changes)),

    /** The token of a new account that has these rules, or the ClusterRole of this name, and nothing else. */
    async tokenWith(role: string | object[]): Promise<string> {
      const name = `scanner-${(accounts += 1)}`;
      const metadata = { name };
      if (typeof role !== 'string') await call('POST', `${RBAC}/clusterroles`, { metadata, rules: role });
      await call('POST', `${RBAC}/clusterrolebindings`, {
        metadata,
        roleRef: { kind: 'ClusterRole', name: typeof role === 'string' ? role : name },
        subjects: [{ kind: 'ServiceAccount', namespace: 'default', name }],
      });
      await call('POST', '/api/v1/namespaces/default/serviceaccounts', { metadata });
      return (await server.kubectl('create', 'token', name)).trim();
    },
  };
}
