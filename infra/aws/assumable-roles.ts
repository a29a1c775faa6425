/** The roles that connections may name. The step gets no permission to assume any other. */
import { Token } from 'aws-cdk-lib';
import * as z from 'zod';
import type { SlipwayFunction } from './function.ts';

/** Without `*` and `?`, which IAM would read as wildcards. */
export const ROLE_ARN = /^arn:aws[a-z-]*:iam::\d{12}:role\/([\w+=,.@-]+\/)*[\w+=,.@-]{1,64}$/;

export function assertAssumableRoles(arns: readonly string[] = []): void {
  if (!z.array(z.string()).safeParse(arns).success)
    throw new Error("assumableRoles takes a list of roles' ARNs, such as [role.roleArn].");
  const wrong = arns.find((arn) => (Token.isUnresolved(arn) ? /[*?]/.test(arn) : !ROLE_ARN.test(arn)));
  if (wrong === undefined) return;
  throw new Error(
    `assumableRoles: "${wrong}" is not one role's ARN, such as arn:aws:iam::111111111111:role/slipway. ` +
      'Wildcards are not allowed.',
  );
}

export function grantAssumableRoles(step: SlipwayFunction, arns: readonly string[] = []): void {
  if (arns.length > 0) step.allow(['sts:AssumeRole'], [...arns]);
}
