import { App, Validations } from 'aws-cdk-lib';
import { AwsSolutionsChecks } from 'cdk-nag';
import { SlipwayStack } from './stack.ts';

const app = new App();
new SlipwayStack(app, 'Slipway');
Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
