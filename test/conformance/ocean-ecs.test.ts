import { describeConformance } from '../../infra/testing/index.ts';
import { oceanEcs } from './cases/ocean-ecs.ts';

describeConformance(oceanEcs);
