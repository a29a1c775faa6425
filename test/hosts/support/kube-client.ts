import { once } from 'node:events';
import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { parse } from 'yaml';

export type Client = ReturnType<typeof clientOf>;

/** Sends JSON to the server of a kubeconfig, or to another port of it. An error has the HTTP `status`. */
export function clientOf(kubeconfig: string, port?: number) {
  const { clusters, users } = parse(kubeconfig);
  const [{ cluster }, { user }] = [clusters[0], users[0]];
  const [ca, cert, key] = [
    cluster['certificate-authority-data'],
    user['client-certificate-data'],
    user['client-key-data'],
  ].map((data) => data && Buffer.from(data, 'base64'));

  return async (method: string, path: string, body?: object): Promise<any> => {
    const headers = {
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
      ...(user.token && { authorization: `Bearer ${user.token}` }),
    };
    const url = new URL(path, cluster.server);
    if (port) url.port = String(port);
    const sent = request(url, { method, headers, ca, cert, key, signal: AbortSignal.timeout(20_000) });
    const [response] = await once(sent.end(body && JSON.stringify(body)), 'response');
    const content = await text(response);
    if (response.statusCode >= 300) throw Object.assign(new Error(content), { status: response.statusCode });
    return content.startsWith('{') ? JSON.parse(content) : content;
  };
}
