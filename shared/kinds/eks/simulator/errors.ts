/** Rejections in the form of AWS's REST-JSON protocol. */
import type * as z from 'zod';
import { parseRequest, Rejection, type Reply } from '../../../sdk/simulator/index.ts';

const STATUSES = {
  InvalidParameterException: 400,
  InvalidRequestException: 400,
  InvalidStateException: 400,
  ResourceNotFoundException: 404,
  NotFoundException: 404,
  ResourceInUseException: 409,
};

export function awsError(type: string, status: number, message: string): Reply {
  return { status, headers: { 'x-amzn-errortype': type }, body: { message } };
}

export function ensure(
  condition: unknown,
  message: string,
  type: keyof typeof STATUSES = 'InvalidParameterException',
): asserts condition {
  if (!condition) throw new Rejection(awsError(type, STATUSES[type], message));
}

export function found<T>(value: T | undefined, message: string): T {
  ensure(value !== undefined, message, 'ResourceNotFoundException');
  return value;
}

export function noCluster(name: string): Reply {
  return awsError('ResourceNotFoundException', 404, `No cluster found for name: ${name}.`);
}

export function parse<T>(schema: z.ZodType<T>, input: unknown): T {
  return parseRequest(schema, input, (fields) => {
    const problems = fields.map(({ field, message }) => `${field}: ${message}`);
    return awsError('InvalidParameterException', 400, problems.join('; '));
  });
}
