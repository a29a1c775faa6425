/** The named schemas of the OpenAPI document. */
import * as z from 'zod';
import { manifestSchemaOf } from '../../cli/documents/json-schema.ts';
import { checkReportSchema } from '../../shared/model/checks.ts';
import { clusterSchema } from '../../shared/model/cluster.ts';
import { connectionSchema, connectionSummarySchema } from '../../shared/model/connection.ts';
import { driftSchema } from '../../shared/model/drift.ts';
import { errorCodeSchema, violationSchema } from '../../shared/model/errors.ts';
import { healthSchema } from '../../shared/model/health.ts';
import { lifecycleSchema } from '../../shared/model/lifecycle.ts';
import { logEntrySchema } from '../../shared/model/logs.ts';
import { manifestSchema } from '../../shared/model/manifest.ts';
import { operationSchema, stepReportSchema } from '../../shared/model/operation.ts';
import { changeSchema, planSchema, previewSchema } from '../../shared/model/plan.ts';
import { readinessSchema } from '../../shared/model/readiness.ts';
import {
  rolloutRequestSchema,
  rolloutSchema,
  rolloutSummarySchema,
  strategySchema,
} from '../../shared/model/rollout.ts';
import { problemSchema, type Route } from '../../shared/model/routes.ts';
import { backupSchema } from '../../shared/model/services.ts';
import {
  stateEntrySchema,
  stateFileSchema,
  stateItemSchema,
  stateKeySchema,
} from '../../shared/model/state.ts';
import { LOADED_KINDS } from '../support/kinds.ts';

const MODEL = {
  Backup: backupSchema,
  Change: changeSchema,
  CheckReport: checkReportSchema,
  Cluster: clusterSchema,
  Connection: connectionSchema,
  ConnectionSummary: connectionSummarySchema,
  Drift: driftSchema,
  ErrorCode: errorCodeSchema,
  Health: healthSchema,
  Lifecycle: lifecycleSchema,
  LogEntry: logEntrySchema,
  Manifest: manifestSchema,
  Operation: operationSchema,
  Plan: planSchema,
  Preview: previewSchema,
  Problem: problemSchema,
  Readiness: readinessSchema,
  Rollout: rolloutSchema,
  RolloutRequest: rolloutRequestSchema,
  RolloutSummary: rolloutSummarySchema,
  StateEntry: stateEntrySchema,
  StateFile: stateFileSchema,
  StateItem: stateItemSchema,
  StateKey: stateKeySchema,
  StepReport: stepReportSchema,
  Strategy: strategySchema,
  Violation: violationSchema,
};

const uri = (id: string) => `#/components/schemas/${id}`;
const pascalCase = (name: string) => name.replaceAll(/(?:^|-)(.)/g, (_, initial) => initial.toUpperCase());

/** A body or a response that is not in `MODEL` is named after its route. */
export function namedSchemas(routes: Record<string, Route>) {
  const registry = z.registry<{ id: string }>();
  const add = (id: string, schema?: z.ZodType) =>
    schema && !registry.has(schema) && registry.add(schema, { id });
  for (const [id, schema] of Object.entries(MODEL)) add(id, schema);
  for (const kind of LOADED_KINDS) {
    add(`${pascalCase(kind.name)}Spec`, kind.spec);
    add(`${pascalCase(kind.name)}Manifest`, manifestSchemaOf(kind));
  }
  for (const [name, { body, response }] of Object.entries(routes)) {
    add(`${pascalCase(name)}Request`, body);
    add(`${pascalCase(name)}Response`, response);
  }

  const converted = z.toJSONSchema(registry, { io: 'input', unrepresentable: 'any', uri, override }).schemas;
  const schemas: Record<string, any> = Object.fromEntries(
    Object.entries(converted).map(([id, { $schema: _dialect, $id: _id, ...schema }]) => [id, schema]),
  );
  // The routes take any manifest, and leave its spec to the kind.
  Object.assign(schemas, manifestsByKind(schemas.Manifest));
  schemas.RolloutRequest.properties.manifests.items = { $ref: uri('Manifest') };
  return { schemas, referenceTo: (schema: z.ZodType) => ({ $ref: uri(registry.get(schema)!.id) }) };
}

/** Python's tools refuse a document with `\p{…}` in a pattern. The service still checks these. */
function override({ jsonSchema }) {
  if (/\\p\{/i.test(jsonSchema.pattern ?? '')) delete jsonSchema.pattern;
}

function manifestsByKind(anyManifest) {
  const mapping = Object.fromEntries(
    LOADED_KINDS.map(({ name }) => [name, uri(`${pascalCase(name)}Manifest`)]),
  );
  const { properties } = anyManifest;
  return {
    Manifest: { oneOf: [{ $ref: uri('BuiltInManifest') }, { $ref: uri('CustomManifest') }] },
    BuiltInManifest: {
      oneOf: Object.values(mapping).map(($ref) => ({ $ref })),
      discriminator: { propertyName: 'kind', mapping },
    },
    CustomManifest: {
      ...anyManifest,
      description: 'A manifest of a kind of your own.',
      properties: { ...properties, kind: { ...properties.kind, not: { enum: Object.keys(mapping) } } },
    },
  };
}
