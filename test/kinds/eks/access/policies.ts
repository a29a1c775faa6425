import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PATHS } from '../../../../infra/paths.ts';

export const TEMPLATE_ID = 'lt-0a1b2c3d';
export const KEY_ID = '1234abcd-12ab-34cd-56ef-1234567890ab';

/** A document that the package ships, with its placeholders filled in as a user would. */
export function policy(name: string, more: Record<string, string> = {}) {
  const values = { ROLE_PREFIX: 'eks-', TEMPLATE_ID, KEY_ID, ...more };
  const text = readFileSync(join(PATHS.examples, 'eks', 'policies', `${name}.json`), 'utf8');
  return JSON.parse(text.replaceAll(/[A-Z]+(_[A-Z]+)+/g, (placeholder) => values[placeholder]));
}
