import { tanzuAks } from './cases/tanzu-aks.ts';
import { describeConformance } from './suite.ts';

describeConformance(tanzuAks);
