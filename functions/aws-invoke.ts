import { LambdaClient } from '@aws-sdk/client-lambda';
import { CLIENT } from './aws-client.ts';
import { invokerOf } from './invoke.ts';
import type { Platform } from './runtime.ts';

export const invoke: Platform['invoke'] = invokerOf(
  // A query takes as long as its host does.
  new LambdaClient({ requestHandler: { ...CLIENT.requestHandler, requestTimeout: 27_000 } }),
);
