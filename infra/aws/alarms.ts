import { Duration } from 'aws-cdk-lib';
import type { HttpApi } from 'aws-cdk-lib/aws-apigatewayv2';
import {
  Alarm,
  ComparisonOperator,
  MathExpression,
  TreatMissingData,
  type IMetric,
} from 'aws-cdk-lib/aws-cloudwatch';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { StateMachine } from 'aws-cdk-lib/aws-stepfunctions';
import type { Construct } from 'constructs';

export interface Watched {
  readonly api: HttpApi;
  readonly step: IFunction;
  readonly tick: IFunction;
  readonly needsAttention: IMetric;
  readonly machines: Readonly<Record<string, StateMachine>>;
}

const SUM = { period: Duration.minutes(5), statistic: 'Sum' };

export function createAlarms(scope: Construct, watched: Watched): Alarm[] {
  const { api, step, tick, machines, needsAttention } = watched;
  const whenAny = (id: string, metric: IMetric, evaluationPeriods: number, alarmDescription: string): Alarm =>
    new Alarm(scope, id, {
      metric,
      threshold: 1,
      evaluationPeriods,
      alarmDescription,
      treatMissingData: TreatMissingData.NOT_BREACHING,
    });
  const math = (expression: string, usingMetrics: Record<string, IMetric>): IMetric =>
    new MathExpression({ expression, usingMetrics, period: SUM.period });

  const failures = Object.entries(machines).map(([name, each]) => [name, each.metricFailed(SUM)] as const);
  const failed = math(`SUM([${Object.keys(machines).join(', ')}])`, Object.fromEntries(failures));
  const stepErrors = step.metricErrors(SUM);

  return [
    whenAny('OperationFailed', failed, 1, 'An operation did not succeed. `slipway get` shows which cluster.'),
    whenAny('NeedsAttention', needsAttention, 1, 'A cluster was changed and could not be put back.'),
    whenAny('StepErrors', stepErrors, 2, 'Steps keep crashing. Operations are held up; see the log.'),
    whenAny('ApiErrors', api.metricServerError(SUM), 2, 'The API keeps returning 5xx; see its log.'),
    new Alarm(scope, 'TickStopped', {
      metric: math('ticks - errors', { ticks: tick.metricInvocations(SUM), errors: tick.metricErrors(SUM) }),
      threshold: 1,
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      evaluationPeriods: 2,
      treatMissingData: TreatMissingData.BREACHING,
      alarmDescription: 'The tick is not running, so an operation that loses its execution stays locked.',
    }),
  ];
}
