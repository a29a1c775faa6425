import { CfnOutput, Stack, type StackProps } from 'aws-cdk-lib';
import type { Construct } from 'constructs';
import { Slipway, type SlipwayProps } from './slipway.ts';

/** Slipway alone in a stack: what `cdk deploy` deploys, and what `slipway serve` runs. */
export class SlipwayStack extends Stack {
  readonly slipway: Slipway;

  constructor(scope: Construct, id: string, props: StackProps & { readonly slipway?: SlipwayProps } = {}) {
    super(scope, id, { description: 'Slipway: clusters as durable workflows', ...props });
    this.slipway = new Slipway(this, 'Slipway', props.slipway);
    new CfnOutput(this, 'Url', { value: this.slipway.url, description: 'Set SLIPWAY_URL to this.' });
  }
}
