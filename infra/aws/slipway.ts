import { ArnFormat, Duration, Stack } from 'aws-cdk-lib';
import type { Alarm } from 'aws-cdk-lib/aws-cloudwatch';
import type { Table } from 'aws-cdk-lib/aws-dynamodb';
import type { ISecurityGroup, IVpc, SubnetSelection } from 'aws-cdk-lib/aws-ec2';
import { Rule, Schedule } from 'aws-cdk-lib/aws-events';
import { LambdaFunction } from 'aws-cdk-lib/aws-events-targets';
import type { Grant, IGrantable } from 'aws-cdk-lib/aws-iam';
import { RetentionDays } from 'aws-cdk-lib/aws-logs';
import type { Bucket } from 'aws-cdk-lib/aws-s3';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import { Construct } from 'constructs';
import type { Environment } from '../../functions/environment.ts';
import { STEP_TIMEOUT_SECONDS } from '../../shared/engine/runtime.ts';
import type { Machine } from '../../shared/model/phases.ts';
import { BACKUPS, UPLOADS } from '../../shared/store/files.ts';
import { INDEXES } from '../../shared/store/layout.ts';
import { STORIES } from '../../statemachines/index.ts';
import { createAlarms } from './alarms.ts';
import { createBucket } from './bucket.ts';
import { SlipwayFunction } from './function.ts';
import { SlipwayApi } from './http-api.ts';
import { SlipwayMachine } from './machine.ts';
import { createTable } from './table.ts';

export interface SlipwayProps {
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
   * How long backups are kept, in whole days.
   * @default Duration.days(30)
   */
  readonly backupRetention?: Duration;
}

export class Slipway extends Construct {
  /** What `SLIPWAY_URL` is set to. */
  readonly url: string;
  readonly table: Table;
  /** Uploaded files and backups. */
  readonly bucket: Bucket;
  /** Starting one directly bypasses the API's grants, so `StartExecution` is for administrators. */
  readonly machines: Readonly<Record<Machine, StateMachine>>;
  /** They have no actions: add your own. */
  readonly alarms: readonly Alarm[];

  readonly #api: SlipwayApi;
  readonly #namePrefix: string;

  constructor(scope: Construct, id: string, props: SlipwayProps = {}) {
    super(scope, id);
    const {
      namePrefix = 'slipway',
      logRetention = RetentionDays.THREE_MONTHS,
      backupRetention = Duration.days(30),
      ...network
    } = props;
    if (!/^[A-Za-z][\w-]{0,39}$/.test(namePrefix)) {
      throw new Error(
        'namePrefix must be up to 40 letters, digits, dashes or underscores, starting with a letter.',
      );
    }
    this.#namePrefix = namePrefix;
    this.table = createTable(this);
    this.bucket = createBucket(this, backupRetention);

    // Machines call the step function, which starts machines. Names break the cycle that references would make.
    const environment: Environment = {
      TABLE_NAME: this.table.tableName,
      BUCKET_NAME: this.bucket.bucketName,
      BACKUP_RETENTION_DAYS: String(backupRetention.toDays()),
      SECRET_PREFIX: namePrefix,
      MACHINE_ARN_PREFIX: this.#arn('states', 'stateMachine', `${namePrefix}-`),
      STEP_FUNCTION_NAME: `${namePrefix}-step`,
    };
    const common = { namePrefix, environment, logRetention };
    const api = new SlipwayFunction(this, 'Api', {
      ...common,
      name: 'api',
      timeoutSeconds: 29,
      memorySize: 512,
    });
    const tick = new SlipwayFunction(this, 'Tick', {
      ...common,
      name: 'tick',
      timeoutSeconds: 55,
      memorySize: 256,
    });
    const step = new SlipwayFunction(this, 'Step', {
      ...common,
      ...network,
      name: 'step',
      timeoutSeconds: STEP_TIMEOUT_SECONDS,
      memorySize: 512,
    });
    this.#grantFunctions(api, step, tick);

    const machines = Object.values(STORIES).map((story) => {
      const name = `${namePrefix}-${story.machine}`;
      const machine = new SlipwayMachine(this, story.machine, {
        story,
        name,
        step: step.function,
        logRetention,
      });
      return [story.machine, machine.stateMachine];
    });
    this.machines = Object.fromEntries(machines) as Record<Machine, StateMachine>;

    this.#api = new SlipwayApi(this, 'Http', api.function, logRetention);
    this.url = this.#api.httpApi.apiEndpoint;

    // The next tick does whatever this one could not, so nothing is retried.
    tick.function.configureAsyncInvoke({ retryAttempts: 0, maxEventAge: Duration.minutes(1) });
    new Rule(this, 'EveryMinute', {
      schedule: Schedule.rate(Duration.minutes(1)),
      targets: [new LambdaFunction(tick.function, { retryAttempts: 0 })],
    });

    this.alarms = createAlarms(this, {
      api: this.#api.httpApi,
      step: step.function,
      tick: tick.function,
      machines: this.machines,
    });
  }

  /** Clusters, operations and the names of connections. */
  grantRead(grantee: IGrantable): Grant {
    return this.#api.grant(grantee, 'read');
  }

  /** Reading, and planning: what a pull request needs. */
  grantPlan(grantee: IGrantable): Grant {
    return this.grantRead(grantee).combine(this.#api.grant(grantee, 'plan'));
  }

  /** Reading, planning, and every change to a cluster. */
  grantApply(grantee: IGrantable): Grant {
    return this.grantPlan(grantee).combine(this.#api.grant(grantee, 'apply'));
  }

  /** Kubeconfigs and the contents of backups, either of which is full control of the cluster. */
  grantReadCredentials(grantee: IGrantable): Grant {
    return this.#api.grant(grantee, 'credentials');
  }

  /** Setting and deleting connections, and trusting host keys, which decide where credentials are sent. */
  grantManageConnections(grantee: IGrantable): Grant {
    return this.#api.grant(grantee, 'connections');
  }

  #grantFunctions(api: SlipwayFunction, step: SlipwayFunction, tick: SlipwayFunction): void {
    const prefix = this.#namePrefix;
    const table = this.table.tableArn;
    const names = Object.keys(STORIES).map((machine) => `${prefix}-${machine}`);
    const machines = names.map((name) => this.#arn('states', 'stateMachine', name));
    const connections = [this.#arn('secretsmanager', 'secret', `${prefix}/connections/*`)];

    // Each of them moves operations along, and may hand one to a new execution.
    for (const each of [api, step, tick]) {
      each.allow(['dynamodb:GetItem', 'dynamodb:PutItem', 'dynamodb:Query'], [table]);
      each.allow(['states:StartExecution'], machines);
    }

    api.allow(['dynamodb:BatchGetItem', 'dynamodb:DeleteItem'], [table]);
    api.allow(['dynamodb:Query'], [`${table}/index/${INDEXES.fleet.name}`]);
    api.allow(['lambda:InvokeFunction'], [step.function.functionArn]);
    // The API writes connections and cannot read them. Only a step can.
    api.allowMatching(
      ['CreateSecret', 'PutSecretValue', 'RestoreSecret', 'DeleteSecret'].map(
        (action) => `secretsmanager:${action}`,
      ),
      connections,
      'Users name their connections; all lie under one prefix.',
    );
    step.allowMatching(
      ['secretsmanager:GetSecretValue'],
      connections,
      'Users name their connections; all lie under one prefix.',
    );

    step.allowMatching(
      ['GetSecretValue', 'CreateSecret', 'PutSecretValue', 'DeleteSecret'].map(
        (action) => `secretsmanager:${action}`,
      ),
      [this.#arn('secretsmanager', 'secret', `${prefix}/clusters/*`)],
      'A cluster that needs one gets a secret of its own, under one prefix.',
    );

    // A link that the API signs carries the API's own rights.
    const [uploads, backups] = [
      this.bucket.arnForObjects(`${UPLOADS}*`),
      this.bucket.arnForObjects(`${BACKUPS}*`),
    ];
    const namedAtRunTime = 'Files are named at run time, under one prefix for uploads and one for backups.';
    for (const each of [api, step]) each.allow(['s3:ListBucket'], [this.bucket.bucketArn]);
    api.allowMatching(['s3:PutObject'], [uploads], namedAtRunTime);
    api.allowMatching(['s3:GetObject'], [backups], namedAtRunTime);
    step.allowMatching(['s3:GetObject'], [uploads, backups], namedAtRunTime);
    step.allowMatching(['s3:PutObject', 's3:AbortMultipartUpload'], [backups], namedAtRunTime);

    tick.allow(['dynamodb:BatchGetItem'], [table]);
    tick.allow(['dynamodb:Query'], [`${table}/index/${INDEXES.due.name}`]);
    tick.allow(['states:ListExecutions'], machines);
    tick.allowMatching(
      ['states:DescribeExecution'],
      names.map((name) => this.#arn('states', 'execution', `${name}:*`)),
      "Executions are named at run time; these are only Slipway's machines'.",
    );
  }

  #arn(service: string, resource: string, resourceName: string): string {
    return Stack.of(this).formatArn({
      service,
      resource,
      resourceName,
      arnFormat: ArnFormat.COLON_RESOURCE_NAME,
    });
  }
}
