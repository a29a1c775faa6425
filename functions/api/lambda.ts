import { awsRuntime } from '../aws-runtime.ts';
import { createApiHandler } from './handler.ts';

export const handler = createApiHandler(awsRuntime());
