import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { isIP } from 'node:net';
import { stringify } from 'yaml';
import { dataPath, run } from './invocation.ts';

const NEW_KEY = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes'];

export const pki = (name: string) => dataPath(`pki/${name}`);
export const readPki = (name: string) => readFileSync(pki(name), 'utf8');
export const base64 = (text: string) => Buffer.from(text).toString('base64');

export async function ensureAuthority() {
  if (existsSync(pki('ca.crt'))) return;
  mkdirSync(pki(''), { recursive: true });
  const files = ['-keyout', pki('ca.key'), '-out', pki('ca.crt')];
  await run('openssl', 'req', '-x509', ...NEW_KEY, '-subj', '/CN=kubernetes-ca', ...files);
}

export async function issue(subject: string, names: string[] = ['localhost']) {
  const folder = mkdtempSync('/tmp/certificate-');
  const alternatives = names.map((name) => `${isIP(name) ? 'IP' : 'DNS'}:${name}`).join(',');
  const options = [
    ['-CA', pki('ca.crt'), '-CAkey', pki('ca.key'), '-subj', subject],
    ['-addext', 'basicConstraints=CA:FALSE', '-addext', `subjectAltName=${alternatives}`],
    ['-keyout', `${folder}/key`, '-out', `${folder}/cert`],
  ];
  await run('openssl', 'req', '-x509', ...NEW_KEY, ...options.flat());
  const [key, cert] = ['key', 'cert'].map((name) => readFileSync(`${folder}/${name}`, 'utf8'));
  rmSync(folder, { recursive: true });
  return { key, cert };
}

export function kubeconfig(server: string, user: object, names = ['local', 'Default', 'user']) {
  const [clusterName, contextName, userName] = names;
  const cluster = { server, 'certificate-authority-data': base64(readPki('ca.crt')) };
  return stringify({
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: clusterName, cluster }],
    contexts: [{ name: contextName, context: { cluster: clusterName, user: userName } }],
    'current-context': contextName,
    users: [{ name: userName, user }],
  });
}

export async function kubeconfigFor(server: string, subject: string) {
  const { key, cert } = await issue(subject);
  return kubeconfig(server, { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) });
}
