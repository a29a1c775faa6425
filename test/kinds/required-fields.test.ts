import { expect, test } from 'vitest';
import * as z from 'zod';
import { check } from '../../shared/model/validation.ts';

/** Every field of every mapping in a schema, at any depth. */
function fieldsIn(schema): [string, z.ZodType][] {
  const { shape = {}, options = [], innerType, element, valueType, in: input, out } = schema.def;
  const inner = [...Object.values(shape), ...options, innerType, element, valueType, input, out];
  return [...Object.entries<z.ZodType>(shape), ...inner.filter(Boolean).flatMap(fieldsIn)];
}

test.each(['castai-aks', 'hopsworks', 'k0s', 'ocean-ecs', 'tanzu-aks'])(
  'a missing field of %s is said to be required, whatever it says of a wrong value',
  async (kind) => {
    const { specSchema } = await import(`../../shared/kinds/${kind}/spec/spec.ts`);
    const messages = fieldsIn(specSchema).flatMap(([name, field]) => {
      const checked = check(z.object({ [name]: field }), {});
      return checked.valid ? [] : checked.violations.map(({ message }) => `${name}: ${message}`);
    });
    expect(messages).not.toEqual([]);
    expect(messages.filter((message) => !message.includes(': is required'))).toEqual([]);
  },
);
