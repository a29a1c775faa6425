import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import * as z from 'zod';
import { LOADED_KINDS } from '../support/kinds.ts';
import { scratchFolder } from './files.ts';
import { json, run } from './in-process.ts';

const folder = scratchFolder();
const uncommented = (text) => text.replace(/^( *)#(?=\w+:)/gm, '$1');

describe.each(LOADED_KINDS)('$name', ({ name, spec, connection }) => {
  test('has a starter that is valid, and that explains its fields', async () => {
    const { stdout } = await run('init', name);
    const { code, stderr } = await run('validate', '-f', folder.write(`${name}.yaml`, stdout));
    expect(code, stderr).toBe(0);
    expect(parse(stdout)).toEqual(await json('init', name));
    expect(stdout).toContain(
      '  # Refuse every change at the vendor. Planning still works.\n  #read_only: false',
    );
    const fields = Object.keys(z.toJSONSchema(spec, { io: 'input', unrepresentable: 'any' }).properties!);
    expect(Object.keys(parse(uncommented(stdout)).spec).sort()).toEqual(fields.sort());
  });

  test('has a skeleton of its connection', async () => {
    const skeleton = parse(uncommented((await run('init', name, '--connection')).stdout));
    expect(skeleton.kind).toBe(name);
    expect(Object.keys(skeleton)).toEqual(
      expect.arrayContaining([...Object.keys(connection.shape), 'secrets']),
    );
  });

  test('has a JSON Schema that takes what people write, and no misspelt key', async () => {
    const starter = await json('init', name);
    for (const args of [[name], []]) {
      const schema = z.fromJSONSchema((await run('schema', ...args)).json());
      expect(schema.safeParse(starter).error).toBeUndefined();
      expect(schema.safeParse({ ...starter, spec: { ...starter.spec, misspelt: 1 } }).success).toBe(false);
    }
  });
});

test.each(['init', 'schema'])('%s suggests the nearest kind', async (command) => {
  expect(await run(command, 'hopswork')).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('did you mean "hopsworks"?'),
  });
});
