import { Duration } from 'aws-cdk-lib';
import { Metric, type Alarm, type Dashboard } from 'aws-cdk-lib/aws-cloudwatch';
import type { ITable, Table } from 'aws-cdk-lib/aws-dynamodb';
import type { Connections, IConnectable } from 'aws-cdk-lib/aws-ec2';
import {
  EventBus,
  Rule,
  RuleTargetInput,
  Schedule,
  type EventPattern,
  type IRuleTarget,
} from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import type { Grant, IGrantable, IRole } from 'aws-cdk-lib/aws-iam';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Bucket, IBucket } from 'aws-cdk-lib/aws-s3';
import type { Schedule as SchedulerSchedule } from 'aws-cdk-lib/aws-scheduler';
import type { ITopic } from 'aws-cdk-lib/aws-sns';
import type { Queue } from 'aws-cdk-lib/aws-sqs';
import { Construct } from 'constructs';
import type { MetricName } from '../../functions/aws-events.ts';
import type { Environment } from '../../functions/environment.ts';
import type { ActionInput } from '../../shared/model/action.ts';
import { METRIC_NAMESPACE } from '../../shared/model/events.ts';
import { toolsOf } from '../../shared/model/kind.ts';
import { createAlarms, sendAlarms } from './alarms.ts';
import { grantAssumableRoles } from './assumable-roles.ts';
import { grantCheckTargets } from './check-targets.ts';
import { createDashboard } from './dashboard.ts';
import { DeadLetterQueue } from './dead-letters.ts';
import { eventPatternFor } from './event-pattern.ts';
import { SlipwayFunction } from './function.ts';
import { arnOf, grantFunctions } from './permissions.ts';
import type { GrantScope } from './grants.ts';
import { SlipwayApi } from './http-api.ts';
import { prepareKinds } from './kinds.ts';
import { createMachines, type Machines } from './machine.ts';
import type { Watched } from './metrics.ts';
import { Notifications, type NotifyOptions } from './notifications.ts';
import { assertProps, type SlipwayProps } from './props.ts';
import { createBucket, createTable } from './resources.ts';
import { allowTableRollback } from './table-rollback.ts';
import { Triggers, type ActionScheduleProps } from './triggers.ts';

/** `table` and `bucket` have the types of those that were passed in, or else `Table` and `Bucket`. */
export class Slipway<T extends ITable = Table, B extends IBucket = Bucket>
  extends Construct
  implements IConnectable
{
  /** What `SLIPWAY_URL` is set to. */
  readonly url: string;
  readonly table: T;
  /** Uploaded files and backups. */
  readonly bucket: B;
  readonly eventBus: EventBus;
  /** Starting one directly bypasses the API's grants, so `StartExecution` is for administrators. */
  readonly machines: Machines;
  /** They have no actions unless there is an `alarmTopic`. */
  readonly alarms: readonly Alarm[];
  readonly dashboard: Dashboard | undefined;
  /** Holds what could not be delivered, and has an alarm. Any rule of this account and region may use it. */
  readonly deadLetterQueue: Queue;
  /** Drivers and checks call AWS as this role, so it is what `assumableRoles` have to trust. */
  readonly stepRole: IRole;
  /** Disable your own rules while this is true. */
  readonly paused: boolean;

  readonly #api: SlipwayApi;
  readonly #namePrefix: string;
  readonly #notifications: Notifications;
  readonly #step: SlipwayFunction;
  readonly #triggers: Triggers;

  constructor(scope: Construct, id: string, props: SlipwayProps<T, B> = {}) {
    super(scope, id);
    const { namePrefix = 'slipway', logRetention = RetentionDays.THREE_MONTHS } = props;
    const { backupRetention = Duration.days(30), auditRetention = Duration.days(365) } = props;
    const { encryptionKey, paused = false } = props;
    assertProps(props);
    const deployed = prepareKinds(this, props);
    const { kinds, bundles } = deployed;
    this.#namePrefix = namePrefix;
    this.paused = paused;
    this.table = props.table ?? (createTable(this, encryptionKey) as ITable as T);
    this.eventBus = new EventBus(this, 'Events', { eventBusName: namePrefix });
    this.bucket = props.bucket ?? (createBucket(this, encryptionKey) as IBucket as B);
    this.deadLetterQueue = new DeadLetterQueue(this, 'DeadLetters');

    // Machines call the step function, which starts machines. Names are used, as references would be circular.
    const environment: Environment = {
      TABLE_NAME: this.table.tableName,
      BUCKET_NAME: this.bucket.bucketName,
      BACKUP_RETENTION_DAYS: String(backupRetention.toDays()),
      AUDIT_RETENTION_DAYS: String(auditRetention.toDays()),
      EVENT_BUS_NAME: namePrefix,
      SECRET_PREFIX: namePrefix,
      ...(encryptionKey && { SECRET_KEY_ARN: encryptionKey.keyArn }),
      MACHINE_ARN_PREFIX: arnOf(this, 'states', 'stateMachine', `${namePrefix}-`),
      STEP_FUNCTION_NAME: `${namePrefix}-step`,
    };
    const common = { namePrefix, environment, logRetention, bundles };
    const network = { vpc: props.vpc, vpcSubnets: props.vpcSubnets, securityGroups: props.securityGroups };
    const api = new SlipwayFunction(this, 'Api', { ...common, name: 'api' });
    const tick = new SlipwayFunction(this, 'Tick', { ...common, name: 'tick' });
    const step = new SlipwayFunction(this, 'Step', {
      ...common,
      name: 'step',
      network,
      tools: toolsOf(kinds),
      memorySize: props.stepMemorySize,
      reservedConcurrency: props.stepReservedConcurrency,
      role: props.stepRole,
    });
    this.#step = step;
    this.stepRole = step.role;
    const { table, bucket, eventBus, deadLetterQueue } = this;
    grantFunctions({ api, step, tick, kinds, namePrefix, table, bucket, eventBus, encryptionKey });
    grantCheckTargets(step, props.checkTargets);
    grantAssumableRoles(step, props.assumableRoles);

    this.machines = createMachines(this, namePrefix, step.function, logRetention);
    this.#api = new SlipwayApi(this, 'Http', api.function, logRetention, kinds);
    this.url = this.#api.httpApi.apiEndpoint;

    // No retries: the next tick runs whatever this one could not.
    tick.function.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: Duration.minutes(1) });
    new Rule(this, 'EveryMinute', {
      enabled: !paused,
      schedule: Schedule.rate(Duration.minutes(1)),
      targets: [new LambdaFunction(tick.function, { retryAttempts: 0 })],
    });

    // It also keeps the step function active: Lambda takes an idle function out of its VPC after 14 days.
    const sweep = RuleTargetInput.fromObject({ task: 'sweep' });
    new Rule(this, 'EveryDay', {
      enabled: !paused,
      schedule: Schedule.rate(Duration.days(1)),
      targets: [new LambdaFunction(step.function, { event: sweep, deadLetterQueue })],
    });

    this.#triggers = new Triggers(this, 'Triggers', {
      machines: this.machines,
      deployed,
      deadLetterQueue,
      paused,
    });
    this.#notifications = new Notifications(this, 'Notifications', {
      eventBus,
      deadLetterQueue,
      namePrefix,
      logRetention,
    });
    if (props.notificationTopic) this.notify(props.notificationTopic);

    const watched: Watched = {
      api: this.#api.httpApi,
      functions: { api: api.function, step: step.function, tick: tick.function },
      machines: this.machines,
      table,
      deadLetterQueue,
      metric: (name) => this.metric(name),
    };
    const alarms = createAlarms(this, watched, paused);
    this.alarms = alarms;
    if (props.alarmTopic) sendAlarms(this, alarms, props.alarmTopic);
    this.dashboard =
      props.dashboard === false ? undefined : createDashboard(this, namePrefix, watched, alarms);

    if (!props.table) allowTableRollback(this, table, bundles, logRetention);
  }

  /** The steps' security groups, as in `hosts.connections.allowFrom(slipway, Port.SSH)`. It needs a `vpc`. */
  get connections(): Connections {
    const step = this.#step.function;
    if (step.isBoundToVpc) return step.connections;
    throw new Error('Slipway has no security group, because it was given no vpc.');
  }

  /** Runs an action on a schedule, such as `{ action: 'stop', selector: 'env=dev' }`. */
  schedule(id: string, props: ActionScheduleProps): SchedulerSchedule {
    return this.#triggers.schedule(id, props);
  }

  /** A rule's target that runs an action, whose values may be fields of the event. */
  target(action: ActionInput): IRuleTarget {
    return this.#triggers.target(action);
  }

  /** Sends the events that need a person to a topic. */
  notify(topic: ITopic, options?: NotifyOptions): Rule {
    return this.#notifications.addTopic(topic, options);
  }

  /** Matches Slipway's events about the clusters that a selector chooses or, without one, all its events. */
  eventPattern(selector?: string): EventPattern {
    return eventPatternFor(selector);
  }

  /** Clusters, operations and the names of connections. */
  grantRead(grantee: IGrantable, scope?: GrantScope): Grant {
    return this.#api.grants.grant(grantee, ['read'], scope);
  }

  /** Reading, and planning: what a pull request needs. */
  grantPlan(grantee: IGrantable, scope?: GrantScope): Grant {
    return this.#api.grants.grant(grantee, ['read', 'plan'], scope);
  }

  /** Reading, planning, and every change to a cluster. */
  grantApply(grantee: IGrantable, scope?: GrantScope): Grant {
    return this.#api.grants.grant(grantee, ['read', 'plan', 'apply'], scope);
  }

  /** Reading, and approving what someone else asked for. */
  grantApprove(grantee: IGrantable, scope?: GrantScope): Grant {
    return this.#api.grants.grant(grantee, ['read', 'approve'], scope);
  }

  /** A count of events, such as operations that ended as `NeedsAttention`, or the greatest `OldestDueSeconds`. */
  metric(name: MetricName): Metric {
    const dimensionsMap = { service: this.#namePrefix };
    const statistic = name === 'OldestDueSeconds' ? 'Maximum' : 'Sum';
    return new Metric({ namespace: METRIC_NAMESPACE, metricName: name, dimensionsMap, statistic });
  }

  /** Kubeconfigs and the contents of backups, either of which is full control of the cluster. */
  grantReadCredentials(grantee: IGrantable, scope?: GrantScope): Grant {
    return this.#api.grants.grant(grantee, ['credentials'], scope);
  }

  /** Setting and deleting connections, and trusting host keys, which decide where credentials are sent. */
  grantManageConnections(grantee: IGrantable, scope?: GrantScope): Grant {
    return this.#api.grants.grant(grantee, ['connections'], scope);
  }

  /** Exporting and importing every cluster, with its credentials and backups. A scope could not contain that. */
  grantMoveState(grantee: IGrantable, scope?: never): Grant {
    if (scope) throw new Error('grantMoveState takes no scope: it is for all clusters.');
    return this.#api.grants.grant(grantee, ['state']);
  }

  /** The URL below which a grantee's scoped grants work. The CLI finds it by itself, and other clients need it. */
  urlFor(grantee: IGrantable): string {
    return this.url + this.#api.grants.pathOf(grantee);
  }
}
