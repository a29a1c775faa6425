/** The bearer token of a cluster's Kubernetes API: a presigned request that EKS passes to STS to learn who asks. */
import { Sha256 } from '@aws-crypto/sha256-js';
import { STSClient } from '@aws-sdk/client-sts';
import { SignatureV4 } from '@smithy/signature-v4';
import type { ConnectionContext } from '../../../sdk/core.ts';
import type { Eks } from '../types.ts';
import { credentialsOf } from './credentials.ts';

/** EKS accepts it for 15 minutes, whatever its own expiry says. */
export async function kubernetesToken(context: ConnectionContext<Eks>, cluster: string): Promise<string> {
  const { region, endpoint } = context.connection;
  // The SDK knows each partition's domain. Nothing is sent to it from here.
  const url = new URL(endpoint ?? new STSClient({ region }).config.endpointProvider({ Region: region }).url);
  const credentials = await credentialsOf(context);
  const { query = {} } = await new SignatureV4({
    service: 'sts',
    region,
    sha256: Sha256,
    credentials,
  }).presign(
    {
      method: 'GET',
      protocol: url.protocol,
      hostname: url.hostname,
      path: url.pathname,
      query: { Action: 'GetCallerIdentity', Version: '2011-06-15' },
      headers: { host: url.host, 'x-k8s-aws-id': cluster },
    },
    { expiresIn: 60, signingDate: new Date(context.clock.now()) },
  );
  for (const [name, value] of Object.entries(query)) url.searchParams.set(name, String(value));
  const token = `k8s-aws-v1.${Buffer.from(url.href).toString('base64url')}`;
  context.redact(token);
  return token;
}
