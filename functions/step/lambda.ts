import { awsRuntime } from '../aws-runtime.ts';
import { createStepHandler } from './handler.ts';

export const handler = createStepHandler(awsRuntime());
