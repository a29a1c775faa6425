import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { couldBeSecret, looksSecret } from '../../shared/sdk/importer/secrets.ts';
import { importOfResource } from '../../shared/sdk/importer/terraform.ts';
import { asComment, toYaml } from '../../shared/sdk/importer/yaml.ts';

const exported = (cluster: any) => importOfResource('boat_cluster', 'id', ['Delete the oars.'])(cluster);

test('an import block has a valid name, and an id that Terraform does not interpolate', () => {
  expect(exported({ name: '1.a', status: 'ready', outputs: { id: 'x${y}' } })).toContain(
    '# Delete the oars.\nimport {\n  to = boat_cluster._1_a\n  id = "x$${y}"\n}',
  );
});

test('a cluster that is gone has nothing to export, though its id is still stored', () => {
  expect(() => exported({ name: 'a', status: 'gone', outputs: { id: 'x' } })).toThrow('nothing to export');
});

test('YAML keeps control characters as escapes, and a comment drops them', () => {
  const value = { text: 'a\u001b[31m\u202e', word: 'yes' };
  expect(toYaml(value)).not.toMatch(/[^\n -~]/);
  expect(parse(toYaml(value), { version: '1.1' })).toEqual(value);
  expect(asComment(`${value.text}\u2028b`)).toBe('# a\n# b');
});

test('what only names a secret or its file is not one', () => {
  expect(['DB_PASSWORD', 'existingSecret', 'compass'].filter(looksSecret)).toEqual(['DB_PASSWORD']);
  expect(['hunter22', '/etc/token', 'true', ''].filter(couldBeSecret)).toEqual(['hunter22']);
});
