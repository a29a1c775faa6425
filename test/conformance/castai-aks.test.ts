import { castaiAks } from './cases/castai-aks.ts';
import { describeConformance } from './suite.ts';

describeConformance(castaiAks);
