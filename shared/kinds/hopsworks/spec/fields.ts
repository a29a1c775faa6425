import * as z from 'zod';

/** The service reads an empty string as "not set", so a spec leaves the field out instead. */
export function text(description: string): z.ZodString {
  return z.string().min(1).describe(description);
}

export function flag(byDefault: boolean, description: string): z.ZodDefault<z.ZodBoolean> {
  return z.boolean().default(byDefault).describe(description);
}

export function diskSize(byDefault: number, minimum: number = 0): z.ZodDefault<z.ZodInt> {
  return z.int().min(minimum).default(byDefault).describe('The size of the disk, in GB.');
}

export const resizableType = text('The instance type. A change stops the cluster for a while.');
