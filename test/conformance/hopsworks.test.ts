import { describeConformance } from '../../infra/testing/index.ts';
import { hopsworks } from './cases/hopsworks.ts';

describeConformance(hopsworks);
