import { Sha256 } from '@aws-crypto/sha256-js';
import { defaultProvider } from '@aws-sdk/credential-provider-node';
import { loadConfig, NODE_REGION_CONFIG_FILE_OPTIONS } from '@smithy/core/config';
import { SignatureV4 } from '@smithy/signature-v4';
import { messageOf, SlipwayError } from '../../shared/model/errors.ts';
import type { Endpoint } from './endpoint.ts';

export interface AwsCredentials {
  readonly accessKeyId: string;
  readonly secretAccessKey: string;
  readonly sessionToken?: string;
}

export interface SigningOptions {
  /**
   * Credentials, or a provider from the AWS SDK. A provider is called for each request.
   * @default - the SDK's usual chain
   */
  readonly credentials?: AwsCredentials | (() => Promise<AwsCredentials>);
  /** @default - the region in the URL, or else that of the environment or the profile */
  readonly region?: string;
}

/** A deployment behind API Gateway. */
export function signedEndpoint(url: string, options: SigningOptions): Endpoint {
  const { credentials = usualCredentials() } = options;
  return {
    url,
    advice: 'Check the URL and your network.',
    async authorize({ method, url: { protocol, host, hostname, pathname, searchParams }, headers, body }) {
      // The region comes first, so that nobody types an MFA code for a request that cannot be signed.
      const region = options.region ?? (await regionOf(new URL(url)));
      const signer = new SignatureV4({ service: 'execute-api', region, sha256: Sha256, credentials });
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

function usualCredentials(): () => Promise<AwsCredentials> {
  const find = defaultProvider();
  return () =>
    find().catch((error: unknown) => {
      throw new SlipwayError(
        'unauthorized',
        `There are no AWS credentials to sign with (${messageOf(error)}).`,
      );
    });
}

export async function regionOf({ hostname }: URL): Promise<string> {
  const regionInHost = /\.execute-api\.([a-z\d-]+)\.(?:vpce\.)?amazonaws\.com(?:\.cn)?$/.exec(hostname)?.[1];
  const region = regionInHost || (await configuredRegion());
  if (region) return region;
  throw new SlipwayError(
    'invalid',
    `${hostname} does not name its AWS region. Set AWS_REGION, or give your AWS profile a region.`,
  );
}

/** Unlike the SDK's own setting, this reads AWS_DEFAULT_REGION and does not ask EC2's metadata service. */
function configuredRegion(): Promise<string> {
  return loadConfig<string>(
    {
      environmentVariableSelector: (env) => env.AWS_REGION || env.AWS_DEFAULT_REGION || undefined,
      configFileSelector: (profile) => profile.region,
      default: '',
    },
    NODE_REGION_CONFIG_FILE_OPTIONS,
  )();
}
