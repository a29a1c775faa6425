import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { PATHS } from '../../infra/paths.ts';
import { setup as buildIfStale } from '../support/build.ts';
import { referencePages } from './reference.ts';
import { withStages } from './workflow.ts';

await buildIfStale();
const folder = join(PATHS.root, 'docs', 'reference');
mkdirSync(folder, { recursive: true });
for (const [name, text] of Object.entries(referencePages())) writeFileSync(join(folder, name), text);

const architecture = join(PATHS.root, 'docs', 'architecture.md');
writeFileSync(architecture, withStages(readFileSync(architecture, 'utf8')));
