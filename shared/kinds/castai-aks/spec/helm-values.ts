/** The fields that hold Helm values. */
import * as z from 'zod';
import { LIMITS, SECRET_REFERENCE } from '../../../sdk/core.ts';
import { pathOfSet, readValues, SET_NAME } from '../../../sdk/helm/values.ts';
import { listOf } from '../../../sdk/rules.ts';

const documentSchema = z.union(
  [z.string(), z.record(z.string(), z.unknown())],
  'must be YAML text or a mapping',
);

export const valuesSchema = listOf(
  documentSchema.refine(
    (document) =>
      typeof document !== 'string' || readValues(document.replace(SECRET_REFERENCE, 'secret')) !== undefined,
    'must be valid YAML that holds a mapping',
  ),
).default([]);

export const scalarSchema = z.union(
  [z.string(), z.number(), z.boolean()],
  'must be text, a number or a boolean',
);

export const setsSchema = z.record(
  z
    .string()
    .regex(SET_NAME, 'is not a name that `helm --set` takes, such as a.b[0].c')
    .refine((name) => !pathOfSet(name).includes('__proto__'), 'cannot have __proto__ as a key')
    .refine((name) => pathOfSet(name).length <= LIMITS.nesting, `is deeper than ${LIMITS.nesting} levels`),
  scalarSchema,
);
