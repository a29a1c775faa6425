import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { checkedKind, loadParts, loadUserKinds } from '../../infra/user-kinds/load.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { temporaryFolder } from '../support/temporary-folder.ts';

const IMPORT = "import { defineKind, z } from 'slipway/kind';";
const REQUIRE = "const { defineKind, z } = require('slipway/kind');";
const DRIVER = `{
  version: 1, state: z.object({}), actions: {},
  observe() {}, adopt() {}, health() {}, plan: { apply() {}, delete() {} },
}`;

const kindWith = (members = '') => `defineKind({
  name: 'mine', title: 'Mine', spec: z.object({}), connection: z.object({}), publicConnectionFields: [],
  driver: async () => (${DRIVER}), ${members}
})`;
const moduleWith = (members: string) => `${IMPORT} export default ${kindWith(members)};`;

/** Outside the checkout, with no Slipway installed beside it. */
function write(source: string, name = 'kind.ts') {
  const file = join(temporaryFolder(), name);
  writeFileSync(file, source);
  return file;
}

async function loadWhole(...files: string[]) {
  const kinds = loadUserKinds(files, KINDS).map(({ kind }) => kind);
  await loadParts(kinds);
  return kinds.map(({ name }) => name);
}

describe("a user's module", () => {
  it.each([
    ['kind.ts', `${IMPORT} const kind: object = ${kindWith()}; export default kind;`],
    ['kind.mjs', `${IMPORT} export const driver = {}, mine = ${kindWith()};`],
    ['kind.js', `${REQUIRE} module.exports = ${kindWith()};`],
    ['kind.cjs', `${REQUIRE} module.exports = { mine: ${kindWith()} };`],
    ['tsc.js', `${REQUIRE} exports.__esModule = true; exports.default = ${kindWith()};`],
  ])('loads as %s, once however often it is named', async (name, source) => {
    const file = write(source, name);
    expect(await loadWhole(file, file)).toEqual(['mine']);
  });

  it.each([
    ['export default {', /does not compile:\n.*kind\.ts:1:17/],
    ["import 'not-installed';", /Could not resolve "not-installed"/],
    ["throw new Error('No licence.');", /it threw an error: No licence\./],
    ['export default 42;', /it exports no kind/],
    [`${IMPORT} export const a = ${kindWith()}, b = { ...a };`, /several kinds \(a, b\)/],
    [moduleWith('simulater() {}'), /simulater: unknown key; did you mean "simulator"/],
    [moduleWith('spec: undefined'), /spec: is required \(a zod schema/],
    [moduleWith('connection: async () => z.string()'), /connection: must be a zod object schema/],
    [moduleWith("name: 'k0s'"), /the name "k0s" is taken by a built-in kind/],
    [
      moduleWith("driver() { throw new Error('No driver.'); }"),
      /loading its driver threw an error: No driver/,
    ],
    [moduleWith(`driver: { ...${DRIVER}, observe: 1 }`), /driver\.observe: must be a function/],
    [moduleWith(`driver: { ...${DRIVER}, state: z.object({ id: z.string() }) }`), /state: must accept \{\}/],
    [moduleWith(`driver: { ...${DRIVER}, state: undefined }`), /state: is required/],
    [moduleWith("tasks: ['backup']"), /driver\.tasks\.backup: is required/],
    [moduleWith('requestedPower() {}'), /driver\.plan\.power: is required/],
    [
      moduleWith(
        "queries: { stop: { summary: '', grant: 'read', input: z.object({}), output: z.any(), run() {} } }",
      ),
      /clashes with Slipway's route/,
    ],
  ])('is refused with its path and the cause: %#', async (source, cause) => {
    const file = write(source);
    const error = await loadWhole(file).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'invalid', message: expect.stringMatching(cause) });
    expect(error.message).toContain(file);
  });

  it("may not take the name of another module's kind", async () => {
    const [first, second] = [write(moduleWith('')), write(moduleWith(''))];
    await expect(loadWhole(first, second)).rejects.toThrow(`${second}: the name "mine" is taken by ${first}`);
  });
});

it("the built-in kinds pass the checks that a user's must", async () => {
  await expect(loadParts(KINDS.map((kind) => checkedKind(kind, kind.name)))).resolves.toBeUndefined();
});
