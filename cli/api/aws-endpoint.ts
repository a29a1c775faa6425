import { Sha256 } from '@aws-crypto/sha256-js';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { SignatureV4 } from '@smithy/signature-v4';
import { messageOf, SlipwayError } from '../../shared/model/errors.ts';
import { endpointSchema } from '../../shared/model/fields.ts';
import { parse } from '../../shared/model/validation.ts';
import type { Endpoint } from './endpoint.ts';

/** A deployment behind API Gateway, called with the usual AWS credentials. */
export function awsEndpoint(address: string): Endpoint {
  const url = parse(endpointSchema, address, 'SLIPWAY_URL');
  const findCredentials = defaultProvider();
  const signer = new SignatureV4({
    service: 'execute-api',
    region: regionOf(new URL(url)),
    sha256: Sha256,
    credentials: () => findCredentials().catch(explainMissingCredentials),
  });

  return {
    url,
    advice: 'Check SLIPWAY_URL and your network.',
    async authorize({ method, url: { protocol, host, hostname, pathname, searchParams }, headers, body }) {
      const signed = await signer.sign({
        method,
        protocol,
        hostname,
        path: pathname,
        query: Object.fromEntries(searchParams),
        headers: { ...headers, host },
        body,
      });
      return signed.headers;
    },
  };
}

export function regionOf({ hostname }: URL): string {
  const regionInHost = /\.execute-api\.([a-z\d-]+)\.(?:vpce\.)?amazonaws\.com(?:\.cn)?$/.exec(hostname)?.[1];
  const region = regionInHost || process.env.AWS_REGION || process.env.AWS_DEFAULT_REGION;
  if (region) return region;
  throw new SlipwayError('invalid', 'SLIPWAY_URL does not name its AWS region. Set AWS_REGION.');
}

function explainMissingCredentials(error: unknown): never {
  throw new SlipwayError(
    'unauthorized',
    `SLIPWAY_URL is set, but there are no AWS credentials to sign with (${messageOf(error)}). ` +
      'Set AWS_PROFILE, or run `aws sso login`.',
  );
}
