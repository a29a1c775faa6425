import { clientOf, type Client } from '../support/kube-client.ts';
import { readPki } from './pki.ts';

export const asAdmin = () => clientOf(readPki('admin.conf'));

export async function createIfMissing(client: Client, path: string, object: object) {
  await client('POST', path, object).catch((error) => {
    if (error.status !== 409) throw error;
  });
}
