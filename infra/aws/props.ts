/** The construct's properties. */
import { Token, type Duration } from 'aws-cdk-lib';
import type { ITable, Table } from 'aws-cdk-lib/aws-dynamodb';
import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import type { IRole } from 'aws-cdk-lib/aws-iam';
import type { IKey } from 'aws-cdk-lib/aws-kms';
import type { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Bucket, IBucket } from 'aws-cdk-lib/aws-s3';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import { assertAssumableRoles } from './assumable-roles.ts';
import type { CheckTargets } from './check-targets.ts';
import type { KindProps } from './kinds.ts';

export const NAME_PREFIX = {
  pattern: /^[A-Za-z][\w-]{0,39}$/,
  rule: 'up to 40 letters, digits, dashes or underscores, starting with a letter',
};

export interface SlipwayProps<T extends ITable = Table, B extends IBucket = Bucket> extends KindProps {
  /**
   * Begins the names of the machines, functions and secrets. Two deployments in one region need two prefixes.
   * Changing it later leaves the connections behind.
   * @default 'slipway'
   */
  readonly namePrefix?: string;
  /**
   * Runs the steps in this VPC, to reach private hosts. They need a way out to the vendors and to AWS.
   * @default - steps run outside any VPC
   */
  readonly vpc?: IVpc;
  /** @default - the VPC's private subnets */
  readonly vpcSubnets?: SubnetSelection;
  /** @default - a new group that allows all outbound traffic */
  readonly securityGroups?: ISecurityGroup[];
  /** @default RetentionDays.THREE_MONTHS */
  readonly logRetention?: RetentionDays;
  /**
   * How long backups are kept, in whole days. A live cluster's newest backup never expires.
   * @default Duration.days(30)
   */
  readonly backupRetention?: Duration;
  /**
   * How long a cluster's history is kept after it is deleted or forgotten, in whole days.
   * @default Duration.days(365)
   */
  readonly auditRetention?: Duration;
  /**
   * Gets the events that need a person.
   * @default - they are only on the bus
   */
  readonly notificationTopic?: ITopic;
  /**
   * Gets every alarm. The policy of an imported topic, and the key of an encrypted one, must allow CloudWatch.
   * @default - the alarms have no actions
   */
  readonly alarmTopic?: ITopic;
  /**
   * Whether to create a CloudWatch dashboard.
   * @default true
   */
  readonly dashboard?: boolean;
  /**
   * A table that Slipway made earlier, or a restored copy of one. Its settings are left as they are.
   * @default - a new table
   */
  readonly table?: T;
  /**
   * A bucket that Slipway made earlier. Its settings are left as they are.
   * @default - a new bucket
   */
  readonly bucket?: B;
  /**
   * Stops the tick, the daily sweep and what `schedule` makes, so that a restored table can be inspected before its
   * policies and open operations act. The API still works, and running executions go on.
   * @default false
   */
  readonly paused?: boolean;
  /**
   * Encrypts the table, the bucket and the secrets that Slipway creates. Its policy must let IAM policies grant its
   * use, as the default one does.
   * @default - keys that AWS manages
   */
  readonly encryptionKey?: IKey;
  /**
   * The step function's memory, in MB.
   * @default - 1024 if a kind needs Helm, otherwise 512
   */
  readonly stepMemorySize?: number;
  /**
   * Concurrency that is reserved for steps, and is also the most that run at once.
   * @default - steps share the account's concurrency
   */
  readonly stepReservedConcurrency?: number;
  /**
   * The role that steps run as. It must trust Lambda. Slipway attaches a policy with what they need.
   * @default - a new role
   */
  readonly stepRole?: IRole;
  /**
   * The alarms that checks may read, and the functions that they may invoke.
   * @default - none
   */
  readonly checkTargets?: CheckTargets;
  /**
   * The ARNs of the roles that steps may assume, for connections that name one. Each must trust `stepRole`.
   * @default - none
   */
  readonly assumableRoles?: readonly string[];
}

export function assertProps(props: SlipwayProps<ITable, IBucket>): void {
  if (props.namePrefix !== undefined && !NAME_PREFIX.pattern.test(props.namePrefix))
    throw new Error(`namePrefix must be ${NAME_PREFIX.rule}.`);
  assertWithin('stepMemorySize', props.stepMemorySize, 128, 10_240);
  // Lambda takes 0 to mean that the function never runs.
  assertWithin('stepReservedConcurrency', props.stepReservedConcurrency, 1);
  assertAssumableRoles(props.assumableRoles);
}

function assertWithin(name: string, value: number | undefined, least: number, most: number = Infinity): void {
  if (value === undefined || Token.isUnresolved(value)) return;
  if (Number.isInteger(value) && value >= least && value <= most) return;
  const range = most === Infinity ? `at least ${least}` : `from ${least} to ${most}`;
  throw new Error(`${name} must be a whole number, ${range}, not ${value}.`);
}
