import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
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
import { SCOPED_PATH } from '../../shared/model/scope.ts';
import { identitiesOf, routesAllowed } from '../support/policies.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

const template = Template.fromString(readFileSync(PATHS.template, 'utf8'));

function statementsOf(from: Template, logicalIdPart: string) {
  return Object.entries(from.findResources('AWS::IAM::Policy'))
    .filter(([id]) => id.includes(logicalIdPart))
    .flatMap(([, policy]) => policy.Properties.PolicyDocument.Statement);
}

/** The bundler breaks long lines, also inside a string. */
function codeIn(folder: string) {
  const files = readdirSync(folder).map((file) => readFileSync(join(folder, file), 'utf8'));
  return files.join('').replaceAll('\\\n', '');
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
      [...Object.values(routesOf(KINDS)), SCOPED_PATH].map(() => 'AWS_IAM'),
    );
  });

  it('keeps what holds state, under logical ids that must never change', () => {
    expect(template.findResources('AWS::S3::Bucket')).toMatchObject({
      SlipwayFiles6D09AE38: { DeletionPolicy: 'RetainExceptOnCreate', UpdateReplacePolicy: 'Retain' },
    });
    expect(Object.keys(template.findResources('AWS::Events::EventBus'))).toEqual(['SlipwayEvents313FCF0B']);
    expect(template.findResources('AWS::DynamoDB::Table')).toMatchObject({
      SlipwayTable6D735FC4: {
        DeletionPolicy: 'RetainExceptOnCreate',
        UpdateReplacePolicy: 'Retain',
        Properties: {
          DeletionProtectionEnabled: true,
          PointInTimeRecoverySpecification: { PointInTimeRecoveryEnabled: true },
        },
      },
    });
  });

  it('gives Helm to the step function, under the logical id that releases have had', () => {
    const functions = Object.values(template.findResources('AWS::Lambda::Function'));
    expect(functions.map(({ Properties }) => Properties).filter(({ Layers }) => Layers)).toMatchObject([
      {
        FunctionName: 'slipway-step',
        Architectures: ['x86_64'],
        MemorySize: 1024,
        Layers: [{ Ref: 'SlipwayStepHelm48C9175B' }],
        Environment: { Variables: { SLIPWAY_HELM: '/opt/helm/helm' } },
      },
    ]);
  });

  it('has functions with no simulator or importer in them', () => {
    const markers = ['The simulator failed', 'resourceTypes'];
    const found = (folder) => markers.filter((marker) => codeIn(folder).includes(marker));
    expect([found(PATHS.cli), found(join(PATHS.functions, 'step'))]).toEqual([markers, []]);
  });

  it("starts a step without the YAML parser or semver's ranges", () => {
    const folder = join(PATHS.functions, 'step');
    const textOf = (file) => readFileSync(join(folder, file), 'utf8');
    const atStart = textOf('index.mjs')
      .match(/chunk-\w+\.mjs/g)!
      .map(textOf)
      .join();
    const markers = ['YAMLParseError', 'Invalid SemVer Range'];
    const found = (code) => markers.filter((marker) => code.includes(marker));
    expect([found(codeIn(folder)), found(atStart)]).toEqual([markers, []]);
  });

  it('delivers logs under /aws/vendedlogs/, to names that hold the prefix', () => {
    const { Resources } = template.toJSON();
    const destinations = Object.values<any>(Resources).flatMap(
      ({ Properties: { LoggingConfiguration, AccessLogSettings } = {} }) =>
        LoggingConfiguration?.Destinations[0].CloudWatchLogsLogGroup.LogGroupArn ??
        AccessLogSettings?.DestinationArn ??
        [],
    );
    const names = destinations.map((arn) => Resources[arn['Fn::GetAtt'][0]].Properties.LogGroupName);
    expect(names).toEqual([
      ...readTemplate().machines.map(({ arn }) => `/aws/vendedlogs/states/${arn.split(':').at(-1)}`),
      { 'Fn::Join': ['', ['/aws/vendedlogs/apigateway/', { Ref: 'SlipwayApiFunctionACC06802' }]] },
    ]);
  });

  it("makes all but roles wait for the resource that can lift the table's protection", () => {
    const [rollback] = Object.keys(template.findResources('Custom::SlipwayTableRollback'));
    const early = Object.entries<any>(template.toJSON().Resources).filter(
      ([id, { DependsOn = [] }]) => /^Slipway(?!TableRollback)/.test(id) && !DependsOn.includes(rollback),
    );
    expect(new Set(early.map(([, { Type }]) => Type))).toEqual(
      new Set(['AWS::DynamoDB::Table', 'AWS::IAM::Role']),
    );
    expect(readTemplate().functions.map(({ name }) => name)).toEqual(['api', 'tick', 'step']);
  });

  it('runs its schedules, and has a dashboard and alarms without actions', () => {
    template.allResourcesProperties('AWS::Events::Rule', { State: 'ENABLED' });
    template.resourceCountIs('AWS::CloudWatch::Dashboard', 1);
    const alarms = Object.values(template.findResources('AWS::CloudWatch::Alarm')).map(
      (each) => each.Properties,
    );
    expect(alarms.filter(({ AlarmActions }) => AlarmActions)).toEqual([]);
    expect(alarms.filter(({ TreatMissingData }) => TreatMissingData === 'breaching')).toHaveLength(1);
    expect(alarms.find(({ MetricName }) => MetricName === 'OldestDueSeconds')).toMatchObject({
      Statistic: 'Maximum',
      Period: 600,
      Threshold: 1800,
    });

    // docs/deploying.md prices the alarms by their metrics.
    const metrics = alarms.flatMap(({ Metrics }) => Metrics?.filter(({ MetricStat }) => MetricStat) ?? [{}]);
    const page = readFileSync(join(PATHS.root, 'docs', 'deploying.md'), 'utf8');
    expect(page).toContain(`${alarms.length} alarms on ${metrics.length} metrics`);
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

    const json: any = synthesized.toJSON();
    const changesAllowedTo = (user) =>
      routesAllowed(
        json,
        identitiesOf(json).find((id) => id.startsWith(user))!,
      ).filter((route) => !route.startsWith('GET'));
    expect(
      changesAllowedTo('Planner')
        .map((route) => String(route.split('/').at(-1)))
        .sort(),
    ).toEqual(['check', 'discover', 'drift', 'plan', 'preview', 'upgrade-readiness', 'uploads']);
    expect(changesAllowedTo('Applier')).toContain('PUT /v1/clusters/{name}');
    expect(changesAllowedTo('Applier').join()).not.toMatch(
      /(PUT|DELETE) .v1.connections|secrets|approve|kubeconfig/,
    );
  });

  it('refuses a prefix that no ARN could hold', () => {
    expect(() => new Slipway(new Stack(new App()), 'Clusters', { namePrefix: 'a:b' })).toThrow('namePrefix');
  });
});

describe("a deployment's kinds", () => {
  const EXAMPLE = JSON.stringify(join(PATHS.examples, 'custom-kind', 'kind.ts'));
  const LAYER = 'arn:aws:lambda:us-east-1:123456789012:layer:acmectl:1';

  function exampleWith(members: string) {
    const file = join(temporaryFolder(), 'kind.ts');
    writeFileSync(
      file,
      `import { z } from 'slipway/kind'; import acme from ${EXAMPLE}; export const mine = { ...acme, ${members} };`,
    );
    return file;
  }

  it("has a user's kind with its route, layer and permissions, and nothing of the kinds left out", () => {
    const file = exampleWith(`
      queries: { usage: { summary: 'Usage', grant: 'read', input: z.object({}), output: z.int(), run: async () => 1 } },
      requires: {
        iam: [{ actions: ['eks:DescribeCluster'], resources: ['*'], reason: 'Clusters are named at run time.' }],
        tools: [{
          name: 'acmectl', title: 'Acmectl', purpose: 'drain nodes', versionArgs: ['version'],
          layer: { source: { arn: '${LAYER}' }, path: '/opt/acmectl' },
        }],
      }`);
    const outdir = temporaryFolder();
    const stack = new Stack(new App({ outdir }));
    new Slipway(stack, 'Clusters', { kinds: [file], builtInKinds: ['hopsworks'] });
    const synthesized = Template.fromStack(stack);

    const routes = JSON.stringify(synthesized.findResources('AWS::ApiGatewayV2::Route'));
    expect([routes.includes('/{name}/usage'), routes.includes('trust-host')]).toEqual([true, false]);
    expect(synthesized.findResources('AWS::Lambda::LayerVersion')).toEqual({});
    const allowed = (role) =>
      statementsOf(synthesized, role).some(({ Action }) => Action === 'eks:DescribeCluster');
    expect(['ApiRole', 'StepRole', 'TickRole'].filter(allowed)).toEqual(['StepRole']);

    const [{ Properties: step }] = Object.values(
      synthesized.findResources('AWS::Lambda::Function', { Properties: { FunctionName: 'slipway-step' } }),
    );
    expect(step).toMatchObject({ Architectures: ['arm64'], Layers: [LAYER], MemorySize: 512 });
    expect(step.Environment.Variables.SLIPWAY_ACMECTL).toBe('/opt/acmectl');
    const code = codeIn(join(outdir, `asset.${step.Code.S3Key.replace('.zip', '')}`));
    const markers = ['Acme accepts the token', 'Hopsworks', 'CAST AI', 'acme-sandbox-token', 'acme_cluster'];
    expect(markers.filter((marker) => code.includes(marker))).toEqual([
      'Acme accepts the token',
      'Hopsworks',
    ]);
  });

  it.each([
    [() => ({ builtInKinds: ['hopswork'] }), /no built-in kind named "hopswork"; did you mean "hopsworks"/],
    [() => ({ builtInKinds: [] }), /needs a kind/],
    [() => ({ kinds: ['nowhere.ts'] }), /nowhere\.ts: there is no such file/],
    [
      () => ({ kinds: [exampleWith("tasks: ['backup']")] }),
      /kind\.ts: [^]*driver\.tasks\.backup: is required/,
    ],
  ])('fails at synthesis for a mistake: %#', (props, message) => {
    const stack = new Stack(new App({ outdir: temporaryFolder() }));
    expect(() => new Slipway(stack, 'Clusters', props())).toThrow(message);
  });
});
