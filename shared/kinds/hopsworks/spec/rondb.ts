import * as z from 'zod';
import { flag, optionalBlock, text, withRules, type Rule } from '../../../sdk/rules.ts';
import { diskSize, resizableType } from './nodes.ts';

export const RONDB_DISK_SIZES = { management: 30, data: 512, mysql: 128, api: 30 } as const;

const configurationSchema = z.strictObject({
  ndbd_default: z
    .strictObject({
      replication_factor: z.int().min(1).default(2).describe('How many copies of the data are kept.'),
    })
    .prefault({})
    .describe('Settings of the data nodes.'),
  general: z
    .strictObject({
      benchmark: z
        .strictObject({ grant_user_privileges: flag(false, 'Let the benchmark user into the database.') })
        .prefault({})
        .describe('Settings for benchmarks.'),
    })
    .prefault({})
    .describe('General settings.'),
});

// Compiling a parser for one use would slow every start of a function.
export const DEFAULT_CONFIGURATION = configurationSchema.parse({}, { jitless: true });

function nodeCount(byDefault: number, minimum: number): z.ZodDefault<z.ZodInt> {
  return z.int().min(minimum).default(byDefault).describe('The number of nodes.');
}

const membersSchema = z.strictObject({
  single_node: optionalBlock('All of RonDB on one node. Excludes every other member.', {
    instance_type: resizableType,
    disk_size: diskSize(RONDB_DISK_SIZES.data),
  }),
  management_nodes: optionalBlock('The management node. Required without `single_node`.', {
    instance_type: text('The instance type.'),
    disk_size: diskSize(RONDB_DISK_SIZES.management),
    count: z.literal(1).default(1).describe('The number of nodes.'),
  }),
  data_nodes: optionalBlock('The nodes that hold the data. Required without `single_node`.', {
    instance_type: resizableType,
    disk_size: diskSize(RONDB_DISK_SIZES.data),
    count: nodeCount(2, 1).describe('The number of nodes: a multiple of the replication factor.'),
  }),
  mysql_nodes: optionalBlock('The MySQL servers. Required without `single_node`.', {
    instance_type: resizableType,
    disk_size: diskSize(RONDB_DISK_SIZES.mysql),
    count: nodeCount(1, 1),
    arrow_flight_with_duckdb: flag(false, 'Run an Arrow Flight server with DuckDB on these nodes.'),
  }),
  api_nodes: optionalBlock('Nodes for programs that use the NDB API.', {
    instance_type: resizableType,
    disk_size: diskSize(RONDB_DISK_SIZES.api),
    count: nodeCount(0, 0),
  }),
  configuration: configurationSchema.optional().describe('Settings of a RonDB on several nodes.'),
});
export type RonDb = z.infer<typeof membersSchema>;

const REQUIRED_GROUPS = ['management_nodes', 'data_nodes', 'mysql_nodes'] as const;

export const rondbSchema = withRules(membersSchema, [
  ...REQUIRED_GROUPS.map((group): Rule<RonDb> => ({
    path: [group],
    message: 'is required, unless single_node is given',
    isBroken: (rondb) => rondb.single_node === undefined && rondb[group] === undefined,
  })),
  ...([...REQUIRED_GROUPS, 'api_nodes', 'configuration'] as const).map((member): Rule<RonDb> => ({
    path: [member],
    message: 'cannot be combined with single_node',
    isBroken: (rondb) => rondb.single_node !== undefined && rondb[member] !== undefined,
  })),
  {
    path: ['data_nodes', 'count'],
    message: 'must be a multiple of configuration.ndbd_default.replication_factor, which is 2 by default',
    reads: ['data_nodes', 'configuration'],
    isBroken: ({ data_nodes, configuration = DEFAULT_CONFIGURATION }) =>
      data_nodes !== undefined && data_nodes.count % configuration.ndbd_default.replication_factor !== 0,
  },
]).overwrite((rondb) =>
  // Not a plain default, which would put a configuration beside `single_node` too.
  rondb.single_node ? rondb : { ...rondb, configuration: rondb.configuration ?? DEFAULT_CONFIGURATION },
);
