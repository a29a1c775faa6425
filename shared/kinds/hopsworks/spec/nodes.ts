/** The fields that all nodes have, and the nodes whose instance type can be changed. */
import * as z from 'zod';
import { valueAt, type Path } from '../../../sdk/core.ts';
import { text } from '../../../sdk/rules.ts';
import type { Spec } from './spec.ts';

export function diskSize(byDefault: number, minimum: number = 0): z.ZodDefault<z.ZodInt> {
  return z.int().min(minimum).default(byDefault).describe('The size of the disk, in GB.');
}

export const resizableType = text('The instance type. A change stops the cluster for a while.');

/** The service's names for the nodes that can be resized. */
export const nodeTypeSchema = z.enum(['head', 'rondb_aio', 'rondb_data', 'rondb_mysql', 'rondb_api']);
type NodeType = z.infer<typeof nodeTypeSchema>;

export const RESIZABLE_NODES: Readonly<Record<NodeType, { title: string; path: Path }>> = {
  head: { title: 'the head', path: ['head'] },
  rondb_aio: { title: 'the RonDB node', path: ['rondb', 'single_node'] },
  rondb_data: { title: 'the RonDB data nodes', path: ['rondb', 'data_nodes'] },
  rondb_mysql: { title: 'the MySQL nodes', path: ['rondb', 'mysql_nodes'] },
  rondb_api: { title: 'the RonDB API nodes', path: ['rondb', 'api_nodes'] },
};

export function instanceTypeOf(spec: Spec, nodeType: NodeType): string | undefined {
  if (nodeType === 'rondb_api' && spec.rondb.api_nodes?.count === 0) return undefined;
  return typeAt(spec, RESIZABLE_NODES[nodeType].path);
}

export function typeAt(spec: Spec | undefined, node: Path): string | undefined {
  return valueAt(spec, [...node, 'instance_type']) as string | undefined;
}
