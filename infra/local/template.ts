/** Reads what the local service runs out of the synthesized CloudFormation template. */
import { readFileSync } from 'node:fs';
import * as z from 'zod';
import {
  environmentSchema,
  FUNCTION_NAMES,
  type Environment,
  type FunctionName,
} from '../../functions/environment.ts';
import { isErrorNamed, SlipwayError } from '../../shared/model/errors.ts';
import { isRecord } from '../../shared/model/json.ts';
import { PATHS } from '../paths.ts';

export const LOCAL_REGION = 'local';
const LOCAL_ACCOUNT = '000000000000';
/** Fixed, because the stored items are filed under it. */
const LOCAL_TABLE_NAME = 'slipway';

const stateSchema = z.looseObject({
  Type: z.string(),
  Resource: z.string().optional(),
  SecondsPath: z.string().optional(),
});
const definitionSchema = z.looseObject({ StartAt: z.string(), States: z.record(z.string(), stateSchema) });
export type Definition = z.infer<typeof definitionSchema>;

const tableSchema = z.object({
  KeySchema: z.array(z.unknown()),
  AttributeDefinitions: z.array(z.unknown()),
  GlobalSecondaryIndexes: z.array(z.unknown()),
  BillingMode: z.string(),
  TimeToLiveSpecification: z.object({ AttributeName: z.string() }),
});
export type TableDefinition = z.infer<typeof tableSchema> & { readonly TableName: string };

export interface LocalFunction {
  readonly name: FunctionName;
  readonly arn: string;
  readonly environment: Environment;
}

export interface Template {
  readonly table: TableDefinition;
  readonly functions: LocalFunction[];
  readonly machines: { readonly arn: string; readonly definition: Definition }[];
  readonly schedules: { readonly everySeconds: number; readonly functionArn: string }[];
}

const resourcesSchema = z.record(
  z.string(),
  z.object({ Type: z.string(), Properties: z.record(z.string(), z.unknown()).default({}) }),
);
type Resources = z.infer<typeof resourcesSchema>;

export function readTemplate(file: string = PATHS.template): Template {
  const resources = z.object({ Resources: resourcesSchema }).parse(readJson(file)).Resources;
  const all = <T>(type: string, schema: z.ZodType<T>): T[] =>
    Object.values(resources)
      .filter(({ Type }) => Type === type)
      .map(({ Properties }) => schema.parse(resolve(Properties, resources)));

  const [table] = all('AWS::DynamoDB::Table', tableSchema);
  if (!table) throw new Error('The template has no table.');
  const functionSchema = z.object({
    FunctionName: z.string(),
    Environment: z.object({ Variables: environmentSchema }),
  });
  const ruleSchema = z.object({
    ScheduleExpression: z.string(),
    Targets: z.array(z.object({ Arn: z.string() })),
  });
  const machineSchema = z.object({ StateMachineName: z.string(), DefinitionString: z.string() });

  return {
    table: { ...table, TableName: LOCAL_TABLE_NAME },
    functions: all('AWS::Lambda::Function', functionSchema).map(({ FunctionName, Environment }) => ({
      name: z.enum(FUNCTION_NAMES).parse(FunctionName.split('-').at(-1)),
      arn: arnOf('lambda', `function:${FunctionName}`),
      environment: Environment.Variables,
    })),
    machines: all('AWS::StepFunctions::StateMachine', machineSchema).map(
      ({ StateMachineName, DefinitionString }) => ({
        arn: arnOf('states', `stateMachine:${StateMachineName}`),
        definition: definitionSchema.parse(JSON.parse(DefinitionString)),
      }),
    ),
    schedules: all('AWS::Events::Rule', ruleSchema).flatMap(({ ScheduleExpression, Targets }) =>
      Targets.map(({ Arn }) => ({ everySeconds: secondsOfRate(ScheduleExpression), functionArn: Arn })),
    ),
  };
}

function readJson(file: string): unknown {
  try {
    return JSON.parse(readFileSync(file, 'utf8'));
  } catch (error) {
    if (!isErrorNamed(error, 'ENOENT')) throw error;
    throw new SlipwayError('unavailable', 'Slipway is not built. Run `npm run build`.');
  }
}

function resolve(value: unknown, resources: Resources): unknown {
  if (Array.isArray(value)) return value.map((item) => resolve(item, resources));
  if (!isRecord(value)) return value;
  if (typeof value.Ref === 'string') return reference(value.Ref, resources);
  if (Array.isArray(value['Fn::GetAtt'])) return reference(String(value['Fn::GetAtt'][0]), resources);
  if (value['Fn::Join']) {
    const [separator, parts] = z
      .tuple([z.string(), z.array(z.string())])
      .parse(resolve(value['Fn::Join'], resources));
    return parts.join(separator);
  }
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, resolve(item, resources)]));
}

/** Only the table and the functions are addressed locally. Anything else stands as its logical id. */
function reference(id: string, resources: Resources): string {
  const resource = resources[id];
  if (resource?.Type === 'AWS::DynamoDB::Table') return LOCAL_TABLE_NAME;
  if (resource?.Type === 'AWS::Lambda::Function')
    return arnOf('lambda', `function:${String(resource.Properties.FunctionName)}`);
  return { 'AWS::Partition': 'aws', 'AWS::Region': LOCAL_REGION, 'AWS::AccountId': LOCAL_ACCOUNT }[id] ?? id;
}

function arnOf(service: string, resource: string): string {
  return `arn:aws:${service}:${LOCAL_REGION}:${LOCAL_ACCOUNT}:${resource}`;
}

function secondsOfRate(expression: string): number {
  const minutes = /^rate\((\d+) minutes?\)$/.exec(expression)?.[1];
  if (minutes === undefined) throw new Error(`The local service cannot keep the schedule ${expression}.`);
  return Number(minutes) * 60;
}
