import { Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { AccountRootPrincipal, PolicyStatement, Role } from 'aws-cdk-lib/aws-iam';
import { expect, it } from 'vitest';
import { stackFromContext } from '../../infra/aws/context.ts';
import { Slipway } from '../../infra/aws/slipway.ts';
import { ACCOUNT, DEFAULT, deploymentOf, type Deployment } from '../aws/resources.ts';
import { allows } from '../support/iam.ts';
import { appWith, EVERY_SETTING, synthesize } from '../support/synthesis.ts';

const GIVEN = EVERY_SETTING.assumableRoles.split(',');
const OTHERS = [`${GIVEN[0]}-admin`, 'arn:aws:iam::333333333333:role/slipway'];

/** As `function role`. Every role trusts the whole account, so only the function's own policy decides. */
async function assumableIn({ functions }: Deployment) {
  const action = 'sts:AssumeRole';
  const trust = { Effect: 'Allow', Action: action, Principal: { AWS: `arn:aws:iam::${ACCOUNT}:root` } };
  const found: string[] = [];
  for (const [name, { policy }] of Object.entries<any>(functions)) {
    const policies = {
      principal: `arn:aws:iam::${ACCOUNT}:role/${name}`,
      identity: [policy],
      resource: { Version: '2012-10-17', Statement: [trust] },
    };
    for (const resource of [...GIVEN, ...OTHERS])
      if (await allows(policies, { action, resource })) found.push(`${name} ${resource}`);
  }
  return found;
}

it('lets the step function alone assume the roles that are given, and by default none', async () => {
  const { template } = synthesize({ assumableRoles: EVERY_SETTING.assumableRoles });
  expect(await assumableIn(deploymentOf(template))).toEqual(GIVEN.map((arn) => `step ${arn}`));
  expect(await assumableIn(DEFAULT)).toEqual([]);
  expect(template.Outputs.StepRoleArn.Value).toEqual({
    'Fn::GetAtt': [expect.stringMatching(/^SlipwayStepRole/), 'Arn'],
  });
});

it('takes a role of the same app, which can trust the step role in turn', () => {
  const stack = new Stack(appWith());
  const role = new Role(stack, 'Clusters', { assumedBy: new AccountRootPrincipal() });
  const slipway = new Slipway(stack, 'Slipway', { assumableRoles: [role.roleArn] });
  role.assumeRolePolicy!.addStatements(
    new PolicyStatement({ actions: ['sts:AssumeRole'], principals: [slipway.stepRole] }),
  );
  const statements = deploymentOf(Template.fromStack(stack).toJSON() as any).functions.step.policy.Statement;
  expect(statements.filter(({ Action }) => Action === 'sts:AssumeRole')).toMatchObject([
    { Resource: expect.stringMatching(/^Clusters/) },
  ]);
});

it.each<[(stack: Stack) => any, string]>([
  [() => ['*'], '"*" is not one role\'s ARN'],
  [() => ['arn:aws:iam::111111111111:role/slipway-*'], 'Wildcards are not allowed'],
  [({ account }) => [`arn:aws:iam::${account}:role/*`], 'Wildcards are not allowed'],
  [() => ['arn:aws:iam::111111111111:user/slipway'], "is not one role's ARN"],
  [() => GIVEN[0], "takes a list of roles' ARNs"],
  [(stack) => [Role.fromRoleName(stack, 'Role', 'slipway')], 'such as [role.roleArn]'],
])('fails at synthesis for a mistake: %#', (roles, message) => {
  const stack = new Stack(appWith());
  expect(() => new Slipway(stack, 'Slipway', { assumableRoles: roles(stack) })).toThrow(message);
});

it('refuses a wildcard in the context', () => {
  const app = appWith({ 'slipway:assumableRoles': `${GIVEN[0]},arn:aws:iam::*:role/slipway` });
  expect(() => stackFromContext(app)).toThrow("slipway:assumableRoles must be roles' ARNs with no wildcard");
});
