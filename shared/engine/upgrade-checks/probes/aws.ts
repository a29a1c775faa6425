/** The checks that ask AWS. If AWS cannot be asked, or refuses, that is no verdict on the application. */
import * as z from 'zod';
import { verdictSchema } from '../../../model/checks.ts';
import { messageOf } from '../../../model/errors.ts';
import { jsonOf } from '../../../sdk/http.ts';
import { unknown, type Reading } from './probe.ts';

export interface Alarm {
  readonly state: string;
  readonly reason?: string;
}

export interface Invocation {
  /** The function threw, crashed or timed out. Lambda's own status is 200 all the same. */
  readonly hasCrashed: boolean;
  readonly payload: string;
}

export interface CheckServices {
  /** Returns undefined if no alarm has this ARN. */
  describeAlarm(arn: string, signal: AbortSignal): Promise<Alarm | undefined>;
  /** Invokes the function once, and waits for its response. */
  invokeFunction(arn: string, event: object, signal: AbortSignal): Promise<Invocation>;
}

export const FUNCTION_SECONDS = 60;

const answerSchema = z.object({ verdict: verdictSchema, message: z.string().nullish() });

export async function probeAlarm(aws: CheckServices, arn: string, signal: AbortSignal): Promise<Reading> {
  const alarm = await aws.describeAlarm(arn, signal).catch(messageOf);
  if (typeof alarm === 'string') return unknown(`CloudWatch could not be asked: ${alarm}`);
  if (!alarm) return unknown(`there is no alarm ${arn}`);
  if (alarm.state === 'OK') return { verdict: 'pass', value: 'OK' };
  const value = alarm.reason ? `${alarm.state}: ${alarm.reason}` : alarm.state;
  return { verdict: alarm.state === 'ALARM' ? 'fail' : 'unknown', value };
}

export async function probeFunction(
  aws: CheckServices,
  arn: string,
  event: object,
  signal: AbortSignal,
): Promise<Reading> {
  const invocation = await aws.invokeFunction(arn, event, signal).catch(messageOf);
  if (typeof invocation === 'string') return unknown(`the function could not be invoked: ${invocation}`);
  const { hasCrashed, payload } = invocation;
  if (hasCrashed) return unknown('the function threw, crashed or timed out', payload);
  const answer = answerSchema.safeParse(jsonOf({ text: payload })).data;
  if (!answer) return unknown('the function returned no "verdict" of pass, fail or unknown', payload);
  return { verdict: answer.verdict, value: answer.message || `the function says ${answer.verdict}` };
}
