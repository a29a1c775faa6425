import { CfnOutput, Fn, Stack, Validations, type StackProps } from 'aws-cdk-lib';
import type { ITable, Table } from 'aws-cdk-lib/aws-dynamodb';
import { ManagedPolicy } from 'aws-cdk-lib/aws-iam';
import type { Bucket, IBucket } from 'aws-cdk-lib/aws-s3';
import type { Construct } from 'constructs';
import { GitHubRoles, type GitHubRolesProps } from './github.ts';
import type { SlipwayProps } from './props.ts';
import { Slipway } from './slipway.ts';

export interface SlipwayStackProps<T extends ITable = Table, B extends IBucket = Bucket> extends StackProps {
  /**
   * The construct's properties. A function gets the stack, to import existing resources into.
   * @default - the construct's defaults
   */
  readonly slipway?: SlipwayProps<T, B> | ((stack: Stack) => SlipwayProps<T, B>);
  /**
   * Creates a role that plans in a repository's pull requests, and one that applies what is merged.
   * @default - no roles
   */
  readonly github?: GitHubRolesProps;
}

type GrantName =
  'Read' | 'Plan' | 'Apply' | 'Approve' | 'ReadCredentials' | 'ManageConnections' | 'MoveState';

/** Slipway alone in a stack: what `cdk deploy` deploys, and what `slipway serve` runs. */
export class SlipwayStack<T extends ITable = Table, B extends IBucket = Bucket> extends Stack {
  readonly slipway: Slipway<T, B>;

  constructor(scope: Construct, id: string, props: SlipwayStackProps<T, B> = {}) {
    super(scope, id, { description: 'Slipway: clusters as durable workflows', ...props });
    const slipwayProps = typeof props.slipway === 'function' ? props.slipway(this) : props.slipway;
    this.slipway = new Slipway(this, 'Slipway', slipwayProps);

    this.#output('Url', this.slipway.url, 'Set SLIPWAY_URL to this.');
    this.#output('TableName', this.slipway.table.tableName, 'Holds the state, and outlives the stack.');
    this.#output('BucketName', this.slipway.bucket.bucketName, 'Holds backups, and outlives the stack.');
    this.#output('DeadLetterQueueUrl', this.slipway.deadLetterQueue.queueUrl, 'Holds failed deliveries.');
    this.#output('StepRoleArn', this.slipway.stepRole.roleArn, 'Trust this in roles that Slipway assumes.');
    if (slipwayProps?.vpc) {
      const groups = this.slipway.connections.securityGroups.map((group) => group.securityGroupId);
      this.#output('StepSecurityGroups', Fn.join(',', groups), 'Allow these to reach private hosts.');
    }

    this.#policy('Read', 'Read clusters and operations.');
    const plan = this.#policy('Plan', 'Read and plan.');
    const apply = this.#policy('Apply', 'Read, plan and change clusters.');
    this.#policy('Approve', 'Read and approve.');
    this.#policy('ReadCredentials', 'Read kubeconfigs and backups.');
    this.#policy('ManageConnections', 'Set connections and trust host keys.');
    this.#policy('MoveState', 'Export and import every cluster, with its credentials.');

    if (props.github) {
      const { planRole, applyRole } = new GitHubRoles(this, 'GitHub', props.github);
      planRole.addManagedPolicy(plan);
      applyRole.addManagedPolicy(apply);
      this.#output('PlanRoleArn', planRole.roleArn, 'Set the repository variable PLAN_ROLE to this.');
      this.#output('ApplyRoleArn', applyRole.roleArn, 'Set the repository variable APPLY_ROLE to this.');
    }
  }

  /** The policy has no description, because a change to one would replace a policy that users have attached. */
  #policy(grant: GrantName, description: string): ManagedPolicy {
    const policy = new ManagedPolicy(this, `${grant}Policy`);
    this.slipway[`grant${grant}`](policy);
    Validations.of(policy).acknowledge({
      id: 'AwsSolutions-IAM5',
      reason: "The wildcards stand for the names and ids in a route's path.",
    });
    this.#output(`${grant}PolicyArn`, policy.managedPolicyArn, description);
    return policy;
  }

  #output(id: string, value: string, description: string): void {
    new CfnOutput(this, id, { value, description });
  }
}
