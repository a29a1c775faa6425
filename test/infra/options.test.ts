import { Stack } from 'aws-cdk-lib';
import { Match, Template } from 'aws-cdk-lib/assertions';
import { Table } from 'aws-cdk-lib/aws-dynamodb';
import { Port, SecurityGroup, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { SfnStateMachine } from 'aws-cdk-lib/aws-events-targets';
import { Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import { Alias, Key } from 'aws-cdk-lib/aws-kms';
import { Topic } from 'aws-cdk-lib/aws-sns';
import { describe, expect, it } from 'vitest';
import { stackFromContext } from '../../infra/aws/context.ts';
import { Slipway } from '../../infra/aws/slipway.ts';
import { SecretsManagerStore } from '../../shared/store/secrets.ts';
import { exceededLimits, identitiesOf, routesAllowed, statementsFor } from '../support/policies.ts';
import { appWith, EVERY_SETTING, synthesize } from '../support/synthesis.ts';

const STEP = { Properties: { FunctionName: Match.stringLikeRegexp('-step$') } };
const propertiesOf = (template: Template, type, filter?) =>
  Object.values(template.findResources(type, filter)).map(({ Properties }) => Properties);
const identity = (template, part) => identitiesOf(template).find((id) => id.includes(part))!;
const subjectOf = (template, role) =>
  template.Resources[identity(template, role)].Properties.AssumeRolePolicyDocument.Statement[0];

/** As `service actions`. */
function keyUsesOf(template, role) {
  return statementsFor(template, identity(template, role))
    .filter(({ Action }) => String(Action).includes('kms:'))
    .map(
      ({ Action, Condition }) =>
        `${Condition.StringEquals['kms:ViaService'].split('.')[0]} ${String(Action)}`,
    );
}

describe('the construct', () => {
  it('lets checks call the alarms and functions that are listed, and no others', () => {
    const grants = (settings) => {
      const { template } = synthesize(settings);
      return statementsFor(template, identity(template, 'StepRole'))
        .filter(({ Action }) => /cloudwatch:|lambda:/.test(String(Action)))
        .map(({ Action, Resource }) => `${String(Action)} ${String(Resource)}`);
    };
    const { checkAlarms, checkFunctions } = EVERY_SETTING;
    expect(grants({})).toEqual([]);
    expect(grants({ checkAlarms, checkFunctions })).toEqual([
      `cloudwatch:DescribeAlarms ${checkAlarms}`,
      `lambda:InvokeFunction ${checkFunctions}`,
    ]);
    expect(grants({ checkCompositeAlarms: 'true' })).toEqual(['cloudwatch:DescribeAlarms *']);
  });

  it('takes a role, a key and a topic, and serves a rule and a host, across stacks with no cycle', () => {
    const app = appWith();
    const env = { account: '123456789012', region: 'eu-west-1' };
    const [base, stack, team] = ['Base', 'Platform', 'Team'].map((id) => new Stack(app, id, { env }));
    const vpc = Vpc.fromVpcAttributes(stack, 'Vpc', {
      vpcId: 'vpc-0a1b2c3d',
      availabilityZones: ['eu-west-1a'],
      privateSubnetIds: ['subnet-1'],
    });
    const stepRole = new Role(base, 'Steps', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    const encryptionKey = new Key(stack, 'Key');
    const topic = new Topic(stack, 'Topic', { masterKey: encryptionKey });
    const slipway = new Slipway(stack, 'Clusters', {
      vpc,
      stepRole,
      stepMemorySize: 2048,
      stepReservedConcurrency: 50,
      encryptionKey,
      alarmTopic: topic,
      notificationTopic: topic,
      dashboard: false,
    });
    const { deadLetterQueue } = slipway;
    new Rule(team, 'Nightly', {
      schedule: Schedule.expression('rate(1 day)'),
      targets: [new SfnStateMachine(slipway.machines.update, { deadLetterQueue })],
    });
    new SecurityGroup(team, 'Hosts', { vpc }).connections.allowFrom(slipway, Port.SSH);

    const template = Template.fromStack(stack);
    expect(slipway.stepRole).toBe(stepRole);
    expect(propertiesOf(template, 'AWS::Lambda::Function', STEP)).toMatchObject([
      {
        MemorySize: 2048,
        ReservedConcurrentExecutions: 50,
        Role: { 'Fn::ImportValue': expect.stringMatching(/^Base:/) },
      },
    ]);
    const [step] = Object.values(template.findResources('AWS::Lambda::Function', STEP));
    const policy =
      template.toJSON().Resources[step.DependsOn.find((id) => id.startsWith('ClustersStepPolicy'))];
    expect(JSON.stringify(policy)).toMatch(
      /logs:PutLogEvents.*CreateNetworkInterface.*GetSecretValue.*"Base:/,
    );
    Template.fromStack(team).hasResourceProperties('AWS::EC2::SecurityGroupIngress', { FromPort: 22 });
    template.resourceCountIs('AWS::CloudWatch::Dashboard', 0);

    template.allResourcesProperties('AWS::CloudWatch::Alarm', {
      AlarmActions: [stack.resolve(topic.topicArn)],
    });
    const allowing = (Service, arn) => ({
      PolicyDocument: {
        Statement: Match.arrayWith([
          Match.objectLike({
            Principal: { Service },
            Condition: { ArnLike: { 'aws:SourceArn': stack.resolve(arn) } },
          }),
        ]),
      },
    });
    const arnOf = (service, resource) =>
      `arn:${stack.partition}:${service}:eu-west-1:123456789012:${resource}`;
    template.hasResourceProperties(
      'AWS::SNS::TopicPolicy',
      allowing('cloudwatch.amazonaws.com', arnOf('cloudwatch', 'alarm:*')),
    );
    template.hasResourceProperties(
      'AWS::SQS::QueuePolicy',
      allowing('events.amazonaws.com', arnOf('events', 'rule/*')),
    );
    template.hasResourceProperties('AWS::Events::Rule', {
      ScheduleExpression: 'rate(1 day)',
      Targets: [Match.objectLike({ DeadLetterConfig: { Arn: stack.resolve(deadLetterQueue.queueArn) } })],
    });
  });

  it("uses an existing table's own key, leaves an immutable role alone, and sends no alarm unasked", () => {
    const stack = new Stack(appWith());
    const encryptionKey = Key.fromKeyArn(stack, 'Key', EVERY_SETTING.key);
    const slipway = new Slipway(stack, 'Clusters', {
      table: Table.fromTableAttributes(stack, 'Table', { tableName: 'restored', encryptionKey }),
      stepRole: Role.fromRoleName(stack, 'Steps', 'steps', { mutable: false }),
      notificationTopic: new Topic(stack, 'Topic'),
    });
    const template = Template.fromStack(stack);
    expect(keyUsesOf(template.toJSON(), 'ApiRole')).toEqual(['dynamodb kms:Decrypt']);
    expect(JSON.stringify(template.toJSON())).not.toMatch(/ClustersStepPolicy|AlarmActions/);
    expect(() => slipway.connections).toThrow('no vpc');
  });

  it.each([
    [() => ({ stepMemorySize: 64 }), 'stepMemorySize must be a whole number, from 128 to 10240, not 64.'],
    [() => ({ stepReservedConcurrency: 0 }), 'stepReservedConcurrency must be a whole number, at least 1'],
    [(stack) => ({ encryptionKey: Alias.fromAliasName(stack, 'Key', 'alias/mine') }), 'by its alias'],
  ])('fails at synthesis for a mistake: %#', (props, message) => {
    const stack = new Stack(appWith());
    expect(() => new Slipway(stack, 'Clusters', props(stack))).toThrow(message);
  });
});

describe('a plain deployment', () => {
  let artifact: ReturnType<typeof synthesize>;
  const everything = (): any => (artifact ??= synthesize(EVERY_SETTING)).template;

  it('passes cdk-nag with every setting, looks nothing up, and is a stack of its own', () => {
    expect(exceededLimits(everything())).toEqual([]);
    expect([artifact.stackName, artifact.assembly.manifest.missing]).toEqual([
      'Slipway-retail-eu',
      undefined,
    ]);
    const template = Template.fromJSON(everything());
    expect(propertiesOf(template, 'AWS::Lambda::Function', STEP)).toMatchObject([
      { FunctionName: 'retail_eu-step', VpcConfig: { SubnetIds: EVERY_SETTING.subnets.split(',') } },
    ]);
    template.allResourcesProperties('AWS::CloudWatch::Alarm', { AlarmActions: [EVERY_SETTING.topic] });
    expect(Object.keys(everything().Outputs)).toEqual(
      expect.arrayContaining([
        'TableName',
        'BucketName',
        'StepSecurityGroups',
        'ApprovePolicyArn',
        'PlanRoleArn',
      ]),
    );
  });

  it('runs no schedule while paused, and raises no alarm about that', () => {
    const template = Template.fromJSON(everything());
    const schedules = propertiesOf(template, 'AWS::Events::Rule').filter((rule) => rule.ScheduleExpression);
    expect(schedules.map(({ State }) => State)).toEqual(['DISABLED', 'DISABLED']);
    template.allResourcesProperties('AWS::CloudWatch::Alarm', { TreatMissingData: 'notBreaching' });
  });

  it('encrypts with the key, which each function may use only through the services that it calls', async () => {
    const { key } = EVERY_SETTING;
    const template = Template.fromJSON(everything());
    template.hasResourceProperties('AWS::DynamoDB::Table', { SSESpecification: { KMSMasterKeyId: key } });
    expect(JSON.stringify(propertiesOf(template, 'AWS::S3::Bucket'))).toContain(key);
    const all = [
      'dynamodb kms:Decrypt',
      ...['s3', 'secretsmanager'].map((each) => `${each} kms:Decrypt,kms:GenerateDataKey`),
    ];
    const uses = ['ApiRole', 'StepRole', 'TickRole', 'TableRollback'].map((role) =>
      keyUsesOf(everything(), role),
    );
    expect(uses).toEqual([all, all, [all[0]], [all[0]]]);

    const [{ Environment }] = propertiesOf(template, 'AWS::Lambda::Function', STEP);
    const sent: object[] = [];
    const missing = Object.assign(new Error('No such secret.'), { name: 'ResourceNotFoundException' });
    const client = { send: async ({ input }) => (input.Name ? sent.push(input) : Promise.reject(missing)) };
    await new SecretsManagerStore(client as never, 'slipway', Environment.Variables.SECRET_KEY_ARN).put(
      'a',
      'b',
    );
    expect(sent).toMatchObject([{ KmsKeyId: key }]);
  });

  it('lets pull requests plan, and only the main branch apply', () => {
    const template = everything();
    const claims = (sub) => ({
      'token.actions.githubusercontent.com:aud': 'sts.amazonaws.com',
      'token.actions.githubusercontent.com:sub': `repo:acme/clusters:${sub}`,
    });
    expect(subjectOf(template, 'GitHubPlan').Condition).toEqual({ StringEquals: claims('pull_request') });
    expect(subjectOf(template, 'GitHubApply').Condition).toEqual({
      StringEquals: claims('ref:refs/heads/main'),
    });
    const may = (role) =>
      ['POST /v1/clusters/{name}/plan', 'PUT /v1/clusters/{name}', 'PUT /v1/connections/{name}'].map(
        (route) => routesAllowed(template, identity(template, role)).includes(route),
      );
    expect([may('GitHubPlan'), may('GitHubApply')]).toEqual([
      [true, false, false],
      [true, true, false],
    ]);
    Template.fromJSON(template).resourceCountIs('AWS::IAM::OIDCProvider', 1);
  });

  it('creates no table, bucket or provider that it is given', () => {
    const githubProvider = 'arn:aws:iam::123456789012:oidc-provider/token.actions.githubusercontent.com';
    const { template } = synthesize({
      ...EVERY_SETTING,
      table: 'restored',
      bucket: 'kept',
      securityGroups: ['sg-0a1b2c3d'],
      paused: 'false',
      githubRepository: 'acme@12/clusters@34',
      githubEnvironment: 'prod:eu',
      githubProvider,
    });
    const types = Object.values<any>(template.Resources).map(({ Type }) => Type);
    expect(types.filter((type) => /DynamoDB|S3|Custom|OIDC|SecurityGroup/.test(type))).toEqual([]);
    expect(template.Outputs).toMatchObject({
      TableName: { Value: 'restored' },
      BucketName: { Value: 'kept' },
    });
    expect(JSON.stringify(template)).not.toContain('DISABLED');
    const { Principal, Condition } = subjectOf(template, 'GitHubApply');
    expect(Principal).toEqual({ Federated: githubProvider });
    expect(Object.values(Condition.StringEquals)).toContain('repo:acme@12/clusters@34:environment:prod%3Aeu');
  });

  it.each([
    [{ 'slipway:tabel': 'restored' }, 'slipway:tabel is not a setting; did you mean "slipway:table"?'],
    [{ table: 'restored' }, 'table must be written slipway:table'],
    [{ 'slipway:table': '' }, "slipway:table must be a table's name"],
    [{ 'slipway:paused': 'yes' }, 'slipway:paused must be true or false'],
    [{ 'slipway:vpc': 'vpc-0a1b' }, 'slipway:vpc needs slipway:subnets'],
    [{ 'slipway:vpc': 'vpc-0a1b', 'slipway:subnets': 'private' }, 'slipway:subnets must be ids such as'],
    [{ 'slipway:key': 'alias/mine' }, 'slipway:key must be the ARN of a KMS key'],
    [{ 'slipway:githubRepository': 'acme/*' }, 'must be written as owner/name'],
    [{ 'slipway:githubRepository': 'a/b', 'slipway:githubBranch': 'release/*' }, "must be one branch's name"],
    [
      { 'slipway:githubRepository': 'a/b', 'slipway:githubBranch': 'x', 'slipway:githubEnvironment': 'y' },
      'not both',
    ],
  ])('refuses the context %j', (context, message) => {
    expect(() => stackFromContext(appWith(context))).toThrow(message);
  });
});
