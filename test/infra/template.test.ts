import { readFileSync } from 'node:fs';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Vpc } from 'aws-cdk-lib/aws-ec2';
import { User } from 'aws-cdk-lib/aws-iam';
import { StateMachine } from 'aws-local-stepfunctions';
import { describe, expect, it } from 'vitest';
import { Slipway } from '../../infra/aws/slipway.ts';
import { readTemplate } from '../../infra/local/template.ts';
import { PATHS } from '../../infra/paths.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { routesOf } from '../../shared/model/kind-routes.ts';

const template = Template.fromString(readFileSync(PATHS.template, 'utf8'));

function statementsOf(from: Template, logicalIdPart: string) {
  return Object.entries(from.findResources('AWS::IAM::Policy'))
    .filter(([id]) => id.includes(logicalIdPart))
    .flatMap(([, policy]) => policy.Properties.PolicyDocument.Statement);
}

describe.each(readTemplate().machines)('$arn', ({ definition }) => {
  it('is valid States Language', () => {
    expect(
      () => new StateMachine(definition as never, { validationOptions: { checkArn: false } }),
    ).not.toThrow();
  });

  it('keeps to what the local engine runs as AWS does', () => {
    const allowed = {
      Task: ['Resource', 'Parameters', 'Retry', 'TimeoutSeconds', 'Next'],
      Choice: ['Choices', 'Default'],
      Wait: ['SecondsPath', 'Next'],
      Fail: ['ErrorPath', 'CausePath'],
      Succeed: [],
    };
    expect(Object.keys(definition).sort()).toEqual(['StartAt', 'States']);
    for (const [name, { Type, QueryLanguage = 'JSONPath', ...fields }] of Object.entries(definition.States)) {
      expect(QueryLanguage).toBe('JSONPath');
      expect(Object.keys(fields).sort(), name).toEqual(allowed[Type].sort());
    }
    expect(JSON.stringify(definition)).not.toMatch(/\$\$\.State|arn:aws:states:::/);
  });
});

describe('the template', () => {
  it('puts every route behind IAM', () => {
    const routes = Object.values(template.findResources('AWS::ApiGatewayV2::Route'));
    expect(routes.map(({ Properties }) => Properties.AuthorizationType)).toEqual(
      Object.values(routesOf(KINDS)).map(() => 'AWS_IAM'),
    );
  });

  it('keeps what holds state, under logical ids that must never change', () => {
    expect(template.findResources('AWS::S3::Bucket')).toMatchObject({
      SlipwayFiles6D09AE38: { DeletionPolicy: 'Retain' },
    });
    expect(Object.keys(template.findResources('AWS::Events::EventBus'))).toEqual(['SlipwayEvents313FCF0B']);
    expect(template.findResources('AWS::DynamoDB::Table')).toMatchObject({
      SlipwayTable6D735FC4: {
        DeletionPolicy: 'Retain',
        Properties: { PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true } },
      },
    });
  });

  it('lets only the step function read secrets', () => {
    const readers = ['ApiRole', 'StepRole', 'TickRole'].filter((role) =>
      statementsOf(template, role).some(({ Action }) =>
        [Action].flat().includes('secretsmanager:GetSecretValue'),
      ),
    );
    expect(readers).toEqual(['StepRole']);
  });
});

describe("the construct in a user's stack", () => {
  it('runs only the steps in the VPC, and keeps its grants apart', () => {
    const stack = new Stack(new App());
    const slipway = new Slipway(stack, 'Clusters', { vpc: new Vpc(stack, 'Vpc'), namePrefix: 'mine' });
    slipway.grantPlan(new User(stack, 'Planner'));
    slipway.grantApply(new User(stack, 'Applier'));
    const synthesized = Template.fromStack(stack);

    const inVpc = Object.values(synthesized.findResources('AWS::Lambda::Function')).filter(
      ({ Properties }) => Properties.VpcConfig,
    );
    expect(inVpc.map(({ Properties }) => Properties.FunctionName)).toEqual(['mine-step']);

    const changesAllowedTo = (user) =>
      statementsOf(synthesized, user)
        .flatMap(({ Resource }) => [Resource].flat())
        .map((arn) => arn['Fn::Join'][1].at(-1).replace('/$default/', ''))
        .filter((route) => !route.startsWith('GET'));
    expect(
      changesAllowedTo('Planner')
        .map((route) => String(route.split('/').at(-1)))
        .sort(),
    ).toEqual(['check', 'drift', 'plan', 'preview', 'uploads']);
    expect(changesAllowedTo('Applier')).toContain('PUT/v1/clusters/*');
    expect(changesAllowedTo('Applier').join()).not.toMatch(
      /(PUT|DELETE).v1.connections|secrets|approve|kubeconfig/,
    );
  });

  it('refuses a prefix that no ARN could hold', () => {
    expect(() => new Slipway(new Stack(new App()), 'Clusters', { namePrefix: 'a:b' })).toThrow('namePrefix');
  });
});
