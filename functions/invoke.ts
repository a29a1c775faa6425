import { InvokeCommand, type LambdaClient } from '@aws-sdk/client-lambda';
import type { Platform } from './runtime.ts';

export function invokerOf(client: LambdaClient): Platform['invoke'] {
  return async (FunctionName, event, InvocationType) => {
    const { FunctionError, Payload } = await client.send(
      new InvokeCommand({ FunctionName, InvocationType, Payload: JSON.stringify(event) }),
    );
    if (FunctionError) throw new Error(`The step function failed (${FunctionError}); see its log.`);
    return Payload?.transformToString();
  };
}
