import { endpointSchema } from '../../shared/model/fields.ts';
import { parse } from '../../shared/model/validation.ts';
import { awsCredentials } from './aws-credentials.ts';
import type { Endpoint } from './endpoint.ts';
import { signedEndpoint } from './signing.ts';

/** The deployment that SLIPWAY_URL names, as a command calls it: it may ask for an MFA code. */
export function awsEndpoint(address: string): Endpoint {
  const endpoint = signedEndpoint(parse(endpointSchema, address, 'SLIPWAY_URL'), {
    credentials: awsCredentials(),
  });
  return { ...endpoint, advice: 'Check SLIPWAY_URL and your network.' };
}
