import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { PATHS } from '../../infra/paths.ts';
import { referencePages } from './reference.ts';
import { withStages } from './workflow.ts';

const docs = join(PATHS.root, 'docs');

describe('the reference', () => {
  const pages = referencePages();

  it.each(Object.keys(pages))('%s is current (if not, run `npm run docs`)', (name) => {
    expect(readFileSync(join(docs, 'reference', name), 'utf8').replaceAll('\r\n', '\n')).toBe(pages[name]);
  });

  it('holds nothing else', () => {
    expect(readdirSync(join(docs, 'reference')).sort()).toEqual(Object.keys(pages).sort());
  });
});

it('draws the present transitions on the architecture page (if not, run `npm run docs`)', () => {
  const page = readFileSync(join(docs, 'architecture.md'), 'utf8').replaceAll('\r\n', '\n');
  expect(page).toBe(withStages(page));
});

it('links only to files that exist', () => {
  const files = readdirSync(docs, { recursive: true }).map((file) => join(docs, String(file)));
  const broken = [join(PATHS.root, 'README.md'), ...files.filter((file) => file.endsWith('.md'))].flatMap(
    (file) =>
      [...readFileSync(file, 'utf8').matchAll(/\]\((?!https:|#)([^)#]+)/g)]
        .filter(([, target]) => !existsSync(join(dirname(file), target)))
        .map(([, target]) => `${file}: ${target}`),
  );
  expect(broken).toEqual([]);
});
