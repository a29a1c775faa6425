import { join } from 'node:path';
import { Duration, RemovalPolicy, Validations } from 'aws-cdk-lib';
import { PolicyStatement, Role, ServicePrincipal } from 'aws-cdk-lib/aws-iam';
import * as lambda from 'aws-cdk-lib/aws-lambda';
import { LogGroup, type RetentionDays } from 'aws-cdk-lib/aws-logs';
import { Construct } from 'constructs';
import type { Environment, FunctionName } from '../../functions/environment.ts';
import { STEP_TIMEOUT_SECONDS } from '../../shared/engine/runtime.ts';
import type { RequiredTool } from '../../shared/model/kind.ts';
import { installTools } from './tools.ts';

export interface SlipwayFunctionProps {
  readonly name: FunctionName;
  readonly namePrefix: string;
  readonly environment: Environment;
  /** Holds a folder of code for each function. */
  readonly bundles: string;
  readonly tools?: readonly RequiredTool[];
  readonly network?: Pick<lambda.FunctionProps, 'vpc' | 'vpcSubnets' | 'securityGroups'>;
  readonly logRetention: RetentionDays;
}

const SIZES = {
  api: { timeout: Duration.seconds(29), memorySize: 512 },
  tick: { timeout: Duration.seconds(55), memorySize: 256 },
  step: { timeout: Duration.seconds(STEP_TIMEOUT_SECONDS), memorySize: 512 },
};

const NETWORK_ACTIONS = [
  'ec2:CreateNetworkInterface',
  'ec2:DescribeNetworkInterfaces',
  'ec2:DescribeSubnets',
  'ec2:DeleteNetworkInterface',
  'ec2:AssignPrivateIpAddresses',
  'ec2:UnassignPrivateIpAddresses',
];

/** Logs are deleted with the stack, so that a later deployment starts clean. The history is in the table. */
export function createLogGroup(scope: Construct, retention: RetentionDays): LogGroup {
  return new LogGroup(scope, 'Logs', { retention, removalPolicy: RemovalPolicy.DESTROY });
}

/** A function with a role of its own, which starts with nothing but its log group. */
export class SlipwayFunction extends Construct {
  readonly function: lambda.Function;
  readonly #role: Role;

  constructor(scope: Construct, id: string, props: SlipwayFunctionProps) {
    super(scope, id);
    const logGroup = createLogGroup(this, props.logRetention);
    this.#role = new Role(this, 'Role', { assumedBy: new ServicePrincipal('lambda.amazonaws.com') });
    logGroup.grantWrite(this.#role);

    const { architecture, layers, environment } = installTools(this, props.tools ?? []);
    this.function = new lambda.Function(this, 'Function', {
      functionName: `${props.namePrefix}-${props.name}`,
      runtime: lambda.Runtime.NODEJS_24_X,
      architecture,
      layers,
      code: lambda.Code.fromAsset(join(props.bundles, props.name)),
      handler: 'index.handler',
      ...SIZES[props.name],
      environment: { ...props.environment, ...environment },
      role: this.#role,
      logGroup,
      ...props.network,
    });
    Validations.of(this.function).acknowledge({
      id: 'AwsSolutions-L1',
      reason: 'The runtime is pinned to a supported LTS release, so that a CDK upgrade does not change it.',
    });
    if (props.network?.vpc) {
      const reason = 'Lambda requires these on all resources to attach a function to a VPC.';
      this.allow(NETWORK_ACTIONS, ['*'], reason);
    }
  }

  /** cdk-nag wants a reason for resources with a wildcard. */
  allow(actions: string[], resources: string[], reason?: string): void {
    this.#role.addToPrincipalPolicy(new PolicyStatement({ actions, resources }));
    if (reason !== undefined) Validations.of(this.#role).acknowledge({ id: 'AwsSolutions-IAM5', reason });
  }
}
