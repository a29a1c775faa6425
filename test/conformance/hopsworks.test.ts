import { hopsworks } from './cases/hopsworks.ts';
import { describeConformance } from './suite.ts';

describeConformance(hopsworks);
