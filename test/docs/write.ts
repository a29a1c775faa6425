import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PATHS } from '../../infra/paths.ts';
import { setup as buildIfStale } from '../support/build.ts';
import { referencePages } from './reference.ts';

await buildIfStale();
const folder = join(PATHS.root, 'docs', 'reference');
mkdirSync(folder, { recursive: true });
for (const [name, text] of Object.entries(referencePages())) writeFileSync(join(folder, name), text);
