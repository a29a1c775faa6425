import { describeConformance } from '../../infra/testing/index.ts';
import { eks } from './cases/eks.ts';

describeConformance(eks);
