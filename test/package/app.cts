// A user's CDK app, in CommonJS as `cdk init` makes it.
import assert from 'node:assert';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { AccountRootPrincipal, Role } from 'aws-cdk-lib/aws-iam';
import { Slipway } from 'slipway';

const stack = new Stack(new App({ outdir: 'cdk.out' }), 'Platform');
const slipway = new Slipway(stack, 'Slipway', { namePrefix: 'platform' });
slipway.grantApply(new Role(stack, 'Deployer', { assumedBy: new AccountRootPrincipal() }));

const machines = Template.fromStack(stack).findResources('AWS::StepFunctions::StateMachine');
assert.equal(Object.keys(machines).length, 5);
