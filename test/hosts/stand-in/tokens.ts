import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { clientOf } from '../support/kube-client.ts';
import { asAdmin } from './api.ts';
import { nodeConfig } from './config.ts';
import { flag, retried } from './invocation.ts';
import { base64, kubeconfig } from './pki.ts';
import { readStatus } from './status.ts';

export const JOIN_PORT = 9443;
const SECRETS = '/api/v1/namespaces/kube-system/secrets';
const MILLISECONDS = { h: 3_600_000, m: 60_000, s: 1000 };

export async function createToken() {
  const role = flag('role') ?? 'worker';
  const { publicAddress, storage } = nodeConfig();
  if ((await readStatus()).SingleNode)
    throw new Error('refusing to create token: cannot join into a single node cluster');
  if (role === 'controller' && storage !== 'etcd')
    throw new Error('refusing to create token: cannot join controller into current storage');

  const [id, secret] = [3, 8].map((size) => randomBytes(size).toString('hex'));
  const lifetime = [...(flag('expiry') ?? '').matchAll(/(\d+)([hms])/g)]
    .map(([, count, unit]) => Number(count) * MILLISECONDS[unit])
    .reduce((sum, part) => sum + part, 0);
  await asAdmin()('POST', SECRETS, {
    metadata: { name: `bootstrap-token-${id}` },
    type: 'bootstrap.kubernetes.io/token',
    stringData: {
      'token-id': id,
      'token-secret': secret,
      [role === 'worker' ? 'usage-bootstrap-authentication' : 'usage-controller-join']: 'true',
      ...(lifetime > 0 && { expiration: new Date(Date.now() + lifetime).toISOString() }),
    },
  });
  const [port, user] = role === 'worker' ? [6443, 'kubelet-bootstrap'] : [JOIN_PORT, 'controller-bootstrap'];
  const text = kubeconfig(`https://${publicAddress}:${port}`, { token: `${id}.${secret}` }, [
    'k0s',
    'k0s',
    user,
  ]);
  return gzipSync(text).toString('base64');
}

export async function invalidateToken(id: string) {
  await asAdmin()('DELETE', `${SECRETS}/bootstrap-token-${id}`).catch((error) => {
    if (error.status !== 404) throw error;
  });
  return `token ${id} deleted successfully`;
}

export async function checkToken(token: string, role: string) {
  const [id, secret] = token.split('.');
  const { data } = await asAdmin()('GET', `${SECRETS}/bootstrap-token-${id}`);
  const hasExpired = data.expiration && Date.parse(atob(data.expiration)) < Date.now();
  const usage = role === 'worker' ? 'usage-bootstrap-authentication' : 'usage-controller-join';
  if (data['token-secret'] !== base64(secret) || hasExpired || !data[usage]) throw new Error('Go away');
}

/** Presents the token of --token-file to the controller that made it. */
export function join(role: string, body: object) {
  const token = readFileSync(flag('token-file') ?? '', 'utf8');
  const client = clientOf(gunzipSync(Buffer.from(token, 'base64')).toString(), JOIN_PORT);
  return retried(60, () => client('POST', `/${role}`, body));
}
