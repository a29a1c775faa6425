import { k0s } from './cases/k0s.ts';
import { describeConformance } from './suite.ts';

describeConformance(k0s);
