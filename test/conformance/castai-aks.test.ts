import { describeConformance } from '../../infra/testing/index.ts';
import { castaiAks } from './cases/castai-aks.ts';

describeConformance(castaiAks);
