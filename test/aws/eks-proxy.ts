/** One endpoint for moto's EKS and STS. It makes up the few replies that moto lacks, and notes who gave each. */
import { once } from 'node:events';
import { createServer, type IncomingMessage } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

const CLUSTER = '/clusters/[^/]+';

/** Any other request is refused. */
const ROUTES = {
  AssumeRole: 'POST /',
  ListClusters: 'GET /clusters',
  CreateCluster: 'POST /clusters',
  DescribeCluster: `GET ${CLUSTER}`,
  DeleteCluster: `DELETE ${CLUSTER}`,
  UpdateClusterConfig: `POST ${CLUSTER}/update-config`,
  ListNodegroups: `GET ${CLUSTER}/node-groups`,
  CreateNodegroup: `POST ${CLUSTER}/node-groups`,
  DescribeNodegroup: `GET ${CLUSTER}/node-groups/[^/]+`,
  DeleteNodegroup: `DELETE ${CLUSTER}/node-groups/[^/]+`,
  UpdateNodegroupConfig: `POST ${CLUSTER}/node-groups/[^/]+/update-config`,
  ListFargateProfiles: `GET ${CLUSTER}/fargate-profiles`,
  DescribeFargateProfile: `GET ${CLUSTER}/fargate-profiles/[^/]+`,
  DeleteFargateProfile: `DELETE ${CLUSTER}/fargate-profiles/[^/]+`,
  TagResource: 'POST /tags/.+',
  UntagResource: 'DELETE /tags/.+',
  DescribeClusterVersions: 'GET /cluster-versions',
  ListAddons: `GET ${CLUSTER}/addons`,
  ListCapabilities: `GET ${CLUSTER}/capabilities`,
  ListUpdates: `GET ${CLUSTER}/updates`,
  DescribeUpdate: `GET ${CLUSTER}/updates/[^/]+`,
};

export async function startEksProxy(motoUrl: string, version: string) {
  const actions = { moto: new Set<string>(), madeUp: new Set<string>(), refused: new Set<string>() };
  const updates = new Map<string, object>();
  const madeUp = {
    DescribeClusterVersions: () => ({
      clusterVersions: [{ clusterVersion: version, versionStatus: 'STANDARD_SUPPORT' }],
    }),
    ListAddons: () => ({ addons: [] }),
    ListCapabilities: () => ({ capabilities: [] }),
    ListUpdates: () => ({ updateIds: [...updates.keys()] }),
    DescribeUpdate: (path: string) => ({ update: updates.get(path.split('/').at(-1)!) }),
  };

  function amend(action: string, body: any) {
    // It names a host under amazonaws.com, which nothing here may connect to.
    delete body.cluster?.endpoint;
    // moto makes the change, but returns the cluster in place of an update.
    if (action === 'UpdateClusterConfig')
      body = {
        update: {
          id: `update-${updates.size}`,
          type: 'ConfigUpdate',
          status: 'Successful',
          createdAt: Date.now() / 1000,
        },
      };
    if (body.update) updates.set(body.update.id, body.update);
    return body;
  }

  async function serve(incoming: IncomingMessage) {
    const { method, url = '' } = incoming;
    const [path] = url.split('?');
    const action = Object.keys(ROUTES).find((name) =>
      new RegExp(`^${ROUTES[name]}$`).test(`${method} ${path}`),
    );
    if (!action) {
      actions.refused.add(`${method} ${path}`);
      const headers = { 'x-amzn-errortype': 'UnknownOperationException' };
      return {
        status: 400,
        headers,
        body: JSON.stringify({ message: `The proxy has no ${method} ${path}.` }),
      };
    }
    actions[action in madeUp ? 'madeUp' : 'moto'].add(action);
    if (action in madeUp) return { status: 200, headers: {}, body: JSON.stringify(madeUp[action](path)) };

    const { host: _host, connection: _connection, ...sent } = incoming.headers;
    const response = await fetch(motoUrl + url, {
      method,
      headers: sent as any,
      body: (await text(incoming)) || undefined,
    });
    const headers = Object.fromEntries(
      [...response.headers].filter(([name]) => /^(x-amz|content-type)/.test(name)),
    );
    const body = await response.text();
    const isAmended = response.ok && body.startsWith('{');
    return {
      status: response.status,
      headers,
      body: isAmended ? JSON.stringify(amend(action, JSON.parse(body))) : body,
    };
  }

  const server = createServer((incoming, outgoing) => {
    void serve(incoming)
      .catch((error) => ({ status: 500, headers: {}, body: String(error.stack) }))
      .then(({ status, headers, body }) => outgoing.writeHead(status, headers).end(body));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  return { url: `http://127.0.0.1:${port}`, actions, stop: () => server.close().closeAllConnections() };
}
