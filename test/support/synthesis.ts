import { App, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { stackFromContext } from '../../infra/aws/context.ts';
import { temporaryFolder } from './temporary-folder.ts';

/** Every setting but an existing table and bucket, as `-c` would give them. */
export const EVERY_SETTING = {
  prefix: 'retail_eu',
  vpc: 'vpc-0a1b2c3d',
  subnets: 'subnet-0a1b2c3d,subnet-4e5f6a7b',
  topic: 'arn:aws:sns:us-east-1:123456789012:platform',
  key: 'arn:aws:kms:us-east-1:123456789012:key/1234abcd-12ab-34cd-56ef-1234567890ab',
  paused: 'true',
  checkAlarms: 'arn:aws:cloudwatch:us-east-1:123456789012:alarm:shop-5xx',
  checkFunctions: 'arn:aws:lambda:us-east-1:123456789012:function:smoke:live',
  assumableRoles: 'arn:aws:iam::111111111111:role/slipway,arn:aws:iam::222222222222:role/teams/slipway',
  githubRepository: 'acme/clusters',
};

export function appWith(context: object = {}) {
  return new App({ context, outdir: temporaryFolder(), stackTraces: false, treeMetadata: false });
}

/** What a plain `cdk deploy` makes of these settings. It throws if cdk-nag objects. */
export function synthesize(settings: object, extend?: (stack: any) => void) {
  const app = appWith(
    Object.fromEntries(Object.entries(settings).map(([key, value]) => [`slipway:${key}`, value])),
  );
  const stack = stackFromContext(app);
  extend?.(stack);
  Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
  return app.synth().getStackArtifact(stack.artifactId);
}
