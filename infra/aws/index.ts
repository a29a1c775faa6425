export { Slipway, type SlipwayProps } from './slipway.ts';
export { SlipwayStack } from './stack.ts';
