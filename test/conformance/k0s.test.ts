import { describeConformance } from '../../infra/testing/index.ts';
import { k0s } from './cases/k0s.ts';

describeConformance(k0s);
