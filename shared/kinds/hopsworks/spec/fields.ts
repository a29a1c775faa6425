import * as z from 'zod';
import { text } from '../../../sdk/rules.ts';

export function diskSize(byDefault: number, minimum: number = 0): z.ZodDefault<z.ZodInt> {
  return z.int().min(minimum).default(byDefault).describe('The size of the disk, in GB.');
}

export const resizableType = text('The instance type. A change stops the cluster for a while.');
