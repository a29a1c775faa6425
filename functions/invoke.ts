import { InvokeCommand, LambdaClient } from '@aws-sdk/client-lambda';
import { CLIENT } from './aws-client.ts';
import type { Platform } from './runtime.ts';

// A query takes as long as its host does.
const requestHandler = { ...CLIENT.requestHandler, requestTimeout: 27_000 };

export function invokerOf(client: LambdaClient = new LambdaClient({ requestHandler })): Platform['invoke'] {
  return async (FunctionName, event, InvocationType) => {
    const { FunctionError, Payload } = await client.send(
      new InvokeCommand({ FunctionName, InvocationType, Payload: JSON.stringify(event) }),
    );
    if (FunctionError) throw new Error(`The step function failed (${FunctionError}); see its log.`);
    return Payload?.transformToString();
  };
}
