import { describeConformance } from '../../infra/testing/index.ts';
import { tanzuAks } from './cases/tanzu-aks.ts';

describeConformance(tanzuAks);
