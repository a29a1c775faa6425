import { OpenApiGeneratorV31, OpenAPIRegistry } from '@asteasolutions/zod-to-openapi';
import * as z from 'zod';
import { KINDS } from '../../shared/kinds/index.ts';
import { routesOf } from '../../shared/model/kind-routes.ts';
import { problemSchema } from '../../shared/model/routes.ts';
import { namedSchemas } from './openapi-schemas.ts';

export function openApiDocument() {
  const routes = routesOf(KINDS);
  const { schemas, referenceTo } = namedSchemas(routes);
  const content = (schema, type = 'application/json') => ({ [type]: { schema: referenceTo(schema) } });
  const registry = new OpenAPIRegistry();
  for (const name of Object.keys(schemas).sort()) registry.registerComponent('schemas', name, schemas[name]);
  registry.registerComponent('securitySchemes', 'token', {
    type: 'http',
    scheme: 'bearer',
    description: 'On one machine.',
  });
  registry.registerComponent('securitySchemes', 'sigv4', {
    type: 'apiKey',
    in: 'header',
    name: 'Authorization',
    description: 'On AWS: Signature Version 4 for `execute-api`.',
  });
  for (const [operationId, route] of Object.entries(routes)) {
    const names = [...route.path.matchAll(/\{(\w+)\}/g)].map(([, name]) => [name, z.string()]);
    registry.registerPath({
      operationId,
      method: route.method.toLowerCase() as never,
      path: route.path,
      summary: route.summary,
      tags: [route.permission],
      request: {
        params: z.object(Object.fromEntries(names)),
        query: route.query,
        headers:
          route.permission === 'apply'
            ? z.object({ 'Idempotency-Key': z.string().max(255).optional() })
            : undefined,
        body: route.body && { required: true, content: content(route.body) },
      },
      responses: {
        [route.status]: {
          description: route.status === 202 ? 'Accepted' : 'OK',
          content: content(route.response),
        },
        default: { description: 'A problem', content: content(problemSchema, 'application/problem+json') },
      },
    });
  }
  return new OpenApiGeneratorV31(registry.definitions).generateDocument({
    openapi: '3.1.0',
    info: { title: 'Slipway', version: '1' },
    security: [{ token: [] }, { sigv4: [] }],
  });
}
