/** `slipway/client`. It loads neither CDK nor the commands, and the AWS SDK only to sign. */
import * as z from 'zod';
import { homeAt } from '../../infra/local/home.ts';
import { endpointSchema, headerTokenSchema } from '../../shared/model/fields.ts';
import { parse } from '../../shared/model/validation.ts';
import { Api } from './client.ts';
import { endpointOfHome, localEndpoint, type Endpoint, type FindEndpoint } from './endpoint.ts';
import type { SigningOptions } from './signing.ts';
import { SlipwayClient } from './slipway-client.ts';
import type { ManifestOf } from './types.ts';

export type { Specs } from '../../shared/kinds/specs.ts';
export type { Cluster } from '../../shared/model/cluster.ts';
export { SlipwayError, type ErrorCode, type Violation } from '../../shared/model/errors.ts';
export type { Operation } from '../../shared/model/operation.ts';
export type { Change, Plan } from '../../shared/model/plan.ts';
export type { Rollout, RolloutSummary } from '../../shared/model/rollout.ts';
export type { ResponseOf, RouteName } from '../../shared/model/routes.ts';
export {
  OperationError,
  type ApplyOptions,
  type PlanOptions,
  type SlipwayClient,
  type WaitOptions,
} from './slipway-client.ts';
export type { Manifest, ManifestOf, Request as RequestOf } from './types.ts';

/** A deployment on AWS. */
export interface AwsOptions extends SigningOptions {
  readonly url: string;
}

interface LocalOptions {
  /**
   * Who is calling. The service does not verify it.
   * @default - SLIPWAY_USER
   */
  readonly user?: string;
}

/** The service on this machine that has this folder. */
export interface HomeOptions extends LocalOptions {
  readonly home: string;
}

/** A `slipway serve` whose address and token are known. */
export interface TokenOptions extends LocalOptions {
  readonly url: string;
  readonly token: string;
}

export type ClientOptions = AwsOptions | HomeOptions | TokenOptions;

/** Without options it finds the service as the CLI does: by SLIPWAY_URL, or else in SLIPWAY_HOME. */
export function createClient<Own extends ManifestOf = never>(options?: ClientOptions): SlipwayClient<Own> {
  return new SlipwayClient(new Api(options ? finderOf(options) : usualFinder()));
}

const user = z.string().optional();
const homeSchema = z.strictObject({ home: z.string().min(1), user });
const tokenSchema = z.strictObject({ url: endpointSchema, token: headerTokenSchema, user });
const awsSchema = z.strictObject({
  url: endpointSchema,
  credentials: z.custom<SigningOptions['credentials']>().optional(),
  region: z.string().min(1).optional(),
});

function usualFinder(): FindEndpoint {
  const url = process.env.SLIPWAY_URL;
  return url
    ? signing({ url: parse(endpointSchema, url, 'SLIPWAY_URL') })
    : async () => endpointOfHome(homeAt());
}

/** An option that is undefined by mistake is refused, so that the client never reaches some other service. */
function finderOf(options: ClientOptions): FindEndpoint {
  const subject = "The client's configuration";
  if ('home' in options) {
    const given = parse(homeSchema, options, subject);
    return async () => endpointOfHome(homeAt(given.home), given.user);
  }
  if (!('token' in options)) return signing(parse(awsSchema, options, subject));
  const endpoint = localEndpoint(parse(tokenSchema, options, subject), options.user);
  return async () => endpoint;
}

function signing({ url, ...options }: AwsOptions): FindEndpoint {
  let endpoint: Promise<Endpoint> | undefined;
  return () =>
    (endpoint ??= import('./signing.ts').then(({ signedEndpoint }) => signedEndpoint(url, options)));
}
