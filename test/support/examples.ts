import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'yaml';
import { PATHS } from '../../infra/paths.ts';
import { KINDS } from '../../shared/kinds/index.ts';

/** The manifests in each built-in kind's folder of examples, as they are written. */
export const EXAMPLES = KINDS.flatMap(({ name }) =>
  readdirSync(join(PATHS.root, 'examples', name))
    .filter((each) => each.endsWith('.yaml'))
    .map((each) => {
      const file = join('examples', name, each);
      return { file, manifest: parse(readFileSync(join(PATHS.root, file), 'utf8')) };
    }),
);
