import { oceanEcs } from './cases/ocean-ecs.ts';
import { describeConformance } from './suite.ts';

describeConformance(oceanEcs);
