/** The stack of a plain `cdk deploy`, configured by context such as `-c slipway:prefix=retail`. */
import { Annotations, type App, type Stack } from 'aws-cdk-lib';
import { Table, type ITable } from 'aws-cdk-lib/aws-dynamodb';
import { SecurityGroup, Subnet, Vpc } from 'aws-cdk-lib/aws-ec2';
import { Key } from 'aws-cdk-lib/aws-kms';
import { Bucket, type IBucket } from 'aws-cdk-lib/aws-s3';
import { Topic } from 'aws-cdk-lib/aws-sns';
import * as z from 'zod';
import { ARNS } from '../../shared/model/check-targets.ts';
import { suggest } from '../../shared/model/validation.ts';
import { ROLE_ARN } from './assumable-roles.ts';
import { NAME_PREFIX, type SlipwayProps } from './props.ts';
import { SlipwayStack } from './stack.ts';

const NAMESPACE = 'slipway:';

function text(pattern: RegExp, expected: string): z.ZodString {
  const error = `must be ${expected}`;
  return z.string({ error }).regex(pattern, { error });
}

/** A list in cdk.json, or items with commas between them on the command line. */
function listOf(pattern: RegExp, expected: string): z.ZodType<string[]> {
  const item = text(pattern, `${expected}, separated by commas`);
  const split = (value: unknown): unknown => (typeof value === 'string' ? value.split(/\s*,\s*/) : value);
  return z.preprocess(
    split,
    z.array(item, { error: `must be a list of ${expected}` }).min(1, 'must not be empty'),
  );
}

function ids(prefix: string): z.ZodType<string[]> {
  return listOf(new RegExp(`^${prefix}-[0-9a-f]+$`), `ids such as ${prefix}-0a1b2c3d`);
}

const switchSchema = z
  .literal([true, false, 'true', 'false'], { error: 'must be true or false' })
  .transform((value) => String(value) === 'true');

const settingsSchema = z
  .object({
    prefix: text(NAME_PREFIX.pattern, NAME_PREFIX.rule),
    vpc: text(/^vpc-[0-9a-f]+$/, 'an id such as vpc-0a1b2c3d'),
    subnets: ids('subnet'),
    securityGroups: ids('sg'),
    topic: text(/^arn:[\w-]+:sns:[\w-]+:\d{12}:[\w-]+$/, 'the ARN of a standard SNS topic'),
    table: text(/^[\w.-]{3,255}$/, "a table's name, not its ARN"),
    bucket: text(/^[a-z0-9][a-z0-9.-]{1,61}[a-z0-9]$/, "a bucket's name, not its ARN or URL"),
    key: text(/^arn:[\w-]+:kms:[\w-]+:\d{12}:key\/[\w-]+$/, 'the ARN of a KMS key, not of an alias'),
    paused: switchSchema,
    checkAlarms: listOf(ARNS.alarm, "alarms' ARNs"),
    checkCompositeAlarms: switchSchema,
    checkFunctions: listOf(ARNS.function, "functions' ARNs"),
    assumableRoles: listOf(ROLE_ARN, "roles' ARNs with no wildcard"),
    githubRepository: text(/./, 'owner/name'),
    githubBranch: text(/./, "a branch's name"),
    githubEnvironment: text(/./, "an environment's name"),
    githubProvider: text(
      /^arn:[\w-]+:iam::\d{12}:oidc-provider\/token\.actions\.githubusercontent\.com$/,
      'the ARN of the OIDC provider for token.actions.githubusercontent.com',
    ),
  })
  .partial();
type Settings = z.infer<typeof settingsSchema>;

/** With the subnets given, nothing is looked up, so synthesis needs no credentials. */
const NEEDS: Partial<Record<keyof Settings, keyof Settings>> = {
  vpc: 'subnets',
  subnets: 'vpc',
  securityGroups: 'vpc',
  githubBranch: 'githubRepository',
  githubEnvironment: 'githubRepository',
  githubProvider: 'githubRepository',
};

export function stackFromContext(app: App): SlipwayStack<ITable, IBucket> {
  const settings = readSettings(app.node.getAllContext() as Record<string, unknown>);
  const { prefix = 'slipway', githubRepository: repository } = settings;
  const { githubBranch: branch, githubEnvironment: environment, githubProvider: providerArn } = settings;
  return new SlipwayStack(app, 'Slipway', {
    // Another prefix is another deployment. In the same stack it would replace the first.
    stackName: prefix === 'slipway' ? undefined : `Slipway-${prefix.replaceAll('_', '-')}`,
    slipway: (stack) => propsOf(stack, settings),
    github: repository === undefined ? undefined : { repository, branch, environment, providerArn },
  });
}

/** A misspelt key is an error: without `table`, for one, the stack would start on a new and empty table. */
function readSettings(context: Record<string, unknown>): Settings {
  const names = Object.keys(settingsSchema.shape);
  const known = names.map((name) => NAMESPACE + name);
  const given = Object.fromEntries(names.map((name) => [name, context[NAMESPACE + name]]));
  const { data, error } = settingsSchema.safeParse(given);
  const problems = new Set([
    ...Object.keys(context).flatMap((key) => {
      if (names.includes(key)) return `${key} must be written ${NAMESPACE}${key}`;
      const isUnknown = key.startsWith(NAMESPACE) && !known.includes(key);
      return isUnknown ? `${key} is not a setting; ${suggest(key, known)}` : [];
    }),
    ...(error?.issues ?? []).map(({ path, message }) => `${NAMESPACE}${String(path[0])} ${message}`),
    ...Object.entries(NEEDS)
      .filter(([name, needed]) => given[name] !== undefined && given[needed] === undefined)
      .map(([name, needed]) => `${NAMESPACE}${name} needs ${NAMESPACE}${needed}`),
  ]);
  if (data && problems.size === 0) return data;
  throw new Error(['The context is not valid:', ...problems].join('\n  '));
}

function propsOf(stack: Stack, settings: Settings): SlipwayProps<ITable, IBucket> {
  const { prefix, paused, table, bucket, key, vpc, subnets, securityGroups } = settings;
  const topic = settings.topic ? Topic.fromTopicArn(stack, 'Topic', settings.topic) : undefined;
  const { availabilityZones } = stack;
  Annotations.of(stack).acknowledgeWarning('@aws-cdk/aws-ec2:noSubnetRouteTableId', 'No route is added.');
  return {
    namePrefix: prefix,
    paused,
    checkTargets: {
      alarms: settings.checkAlarms?.map((alarmArn) => ({ alarmArn })),
      compositeAlarms: settings.checkCompositeAlarms,
      functions: settings.checkFunctions?.map((functionArn) => ({ functionArn })),
    },
    assumableRoles: settings.assumableRoles,
    notificationTopic: topic,
    alarmTopic: topic,
    table: table ? Table.fromTableName(stack, 'Table', table) : undefined,
    bucket: bucket ? Bucket.fromBucketName(stack, 'Bucket', bucket) : undefined,
    encryptionKey: key ? Key.fromKeyArn(stack, 'Key', key) : undefined,
    vpc: vpc ? Vpc.fromVpcAttributes(stack, 'Vpc', { vpcId: vpc, availabilityZones }) : undefined,
    vpcSubnets: subnets && { subnets: subnets.map((id) => Subnet.fromSubnetId(stack, id, id)) },
    securityGroups: securityGroups?.map((id) => SecurityGroup.fromSecurityGroupId(stack, id, id)),
  };
}
