/** The nodes whose instance type can be changed, by the service's names for them. */
import * as z from 'zod';
import { valueAt, type Path } from '../../sdk/core.ts';
import type { Spec } from './spec/spec.ts';

const nodeTypeSchema = z.enum(['head', 'rondb_aio', 'rondb_data', 'rondb_mysql', 'rondb_api']);
export type NodeType = z.infer<typeof nodeTypeSchema>;

export const RESIZABLE_NODES: Readonly<Record<NodeType, { title: string; path: Path }>> = {
  head: { title: 'the head', path: ['head', 'instance_type'] },
  rondb_aio: { title: 'the RonDB node', path: ['rondb', 'single_node', 'instance_type'] },
  rondb_data: { title: 'the RonDB data nodes', path: ['rondb', 'data_nodes', 'instance_type'] },
  rondb_mysql: { title: 'the MySQL nodes', path: ['rondb', 'mysql_nodes', 'instance_type'] },
  rondb_api: { title: 'the RonDB API nodes', path: ['rondb', 'api_nodes', 'instance_type'] },
};

export const resizeSchema = z.object({ nodeType: nodeTypeSchema, instanceType: z.string() });
export type Resize = z.infer<typeof resizeSchema>;

export function instanceTypeOf(spec: Spec, nodeType: NodeType): string | undefined {
  if (nodeType === 'rondb_api' && spec.rondb.api_nodes?.count === 0) return undefined;
  const instanceType = valueAt(spec, RESIZABLE_NODES[nodeType].path);
  return typeof instanceType === 'string' ? instanceType : undefined;
}

/** The nodes that both specs have, with different types. */
export function resizesBetween(from: Spec, to: Spec): Resize[] {
  return nodeTypeSchema.options.flatMap((nodeType) => {
    const current = instanceTypeOf(from, nodeType);
    const instanceType = instanceTypeOf(to, nodeType);
    return current && instanceType && current !== instanceType ? [{ nodeType, instanceType }] : [];
  });
}
