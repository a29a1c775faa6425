import { expect, test } from 'vitest';
import { oceanResource } from './fixtures/ocean-ecs.ts';
import { converter } from './support.ts';

const run = converter();
const variable = (type: string, value?: string) =>
  `variable "v" {\n type = ${type}\n ${value ? `default = ${value}` : ''}\n}\n`;
const asking = (condition: string) => oceanResource(`max_size = ${condition} ? 9 : 1`);

test.each([
  ['map(bool)', '{ on = "true" }', 'var.v.on == true'],
  ['list(number)', '["7"]', 'var.v[0] == 7'],
  ['list(string)', '[7, true]', 'var.v[0] == "7" && var.v[1] == "true"'],
  ['set(string)', '[2, "2", 10]', 'join(",", var.v) == "10,2"'],
  ['set(number)', '[10, "2", 2]', 'join(",", var.v) == "2,10"'],
  ['tuple([string, number])', '[1, "1"]', 'var.v == ["1", 1]'],
  ['map(list(object({ n = number })))', '{ a = [{ n = "3" }] }', 'var.v.a[0].n == 3'],
  ['object({ a = string })', '{ a = "x", extra = 1 }', 'keys(var.v) == ["a"]'],
  ['object({ a = optional(string) })', '{}', 'var.v.a == null'],
  ['object({ a = optional(number, "4") })', '{ a = null }', 'var.v.a == 4'],
  ['object({ a = optional(object({ b = optional(bool, true) }), {}) })', '{}', 'var.v.a.b'],
  [
    'object({\n a = bool # why (or not)\n b = any\n })',
    '{ a = "false", b = "1" }',
    'var.v == { a = false, b = "1" }',
  ],
  ['map(any)', '{ a = 1, b = "x" }', 'var.v.a == "1"'],
  ['map(any)', '{ a = 1, b = 2 }', 'var.v.a == 1'],
  ['list(any)', '[{ a = 1, b = 1 }, { a = "x", b = 2 }]', 'var.v[0] == { a = "1", b = 1 }'],
  ['any', '{ a = 1, b = "x" }', 'var.v.a == 1'],
])('a %s of %s is converted, so that %s', async (type, value, condition) => {
  const { spec, problems } = await run({ 'main.tf': variable(type, value) + asking(condition) });
  expect([problems, spec.max_size]).toEqual([[], 9]);
});

test('so is a value from tfvars, the environment, a module call or JSON', async () => {
  const use = asking('var.v.on == true');
  const main = variable('map(bool)') + use;
  const json = JSON.stringify({ variable: { v: { type: 'map(bool)', default: { on: 'true' } } } });
  const results = [
    await run({ 'main.tf': main, 'terraform.tfvars': 'v = { on = "true" }' }),
    await run({ 'main.tf': main }, undefined, { environment: { TF_VAR_v: '{ on = "true" }' } }),
    await run({ 'main.tf': 'module "m" {\n source = "./m"\n v = { on = "true" }\n}', 'm/main.tf': main }),
    await run({ 'main.tf': use, 'variables.tf.json': json }),
  ];
  expect(results.map(({ spec }) => spec.max_size)).toEqual([9, 9, 9, 9]);
});

test('a member that does not fit, or is not known, is reported only where it is used', async () => {
  const { spec, problems } = await run({
    'main.tf': 'module "m" {\n source = "./m"\n v = { a = "3", b = "many", c = aws_thing.x[0].size }\n}',
    'm/main.tf':
      variable('map(number)') +
      oceanResource('min_size = var.v.a\nmax_size = var.v.b\ndraining_timeout = var.v.c'),
  });
  expect(spec.min_size).toBe(3);
  expect(problems).toEqual([
    expect.stringContaining('max_size: uses text where a number belongs'),
    expect.stringContaining('draining_timeout: depends on aws_thing.x[0].size,'),
  ]);
});

test('an object that lacks a required member is not guessed at', async () => {
  const { problems } = await run({
    'main.tf': variable('object({ a = bool, b = bool })', '{ a = true }') + asking('var.v.a'),
  });
  expect(problems).toEqual([expect.stringContaining('lacks b, which its type requires')]);
});

test('a list is not taken to equal the literal that it looks like', async () => {
  const { problems } = await run({ 'main.tf': variable('list(string)', '[]') + asking('var.v == []') });
  expect(problems).toEqual([expect.stringContaining('whose type decides the result')]);
});

test.each([
  'tomap({ tier = 1, name = "web" }).tier == "1"',
  'tolist([1, "a"])[0] == "1"',
  'tolist([[1], ["a"]])[0][0] == "1"',
  'join(",", toset([2, "2", 10])) == "10,2"',
  'contains(toset([1, "a"]), "1")',
  '(true ? 1 : "small") == "1"',
  '(false ? "small" : true) == "true"',
  '(true ? 1 : 2) == 1',
  '(true ? 1 : aws_thing.x.size) > 0',
  '(true ? 1 : null) == 1',
  '(true ? 1 : [][0]) == 1',
  '(true ? [1] : ["a", "b"])[0] == "1"',
  '(true ? [1, true] : ["a", false]) == ["1", true]',
  '(true ? { a = 1, b = "x" } : {}).a == "1"',
  '(true ? { a = 1, b = "x" } : null).a == 1',
  'join(",", true ? ["b", "a"] : toset(["c"])) == "a,b"',
  'concat(tolist([1]), tolist(["a"]))[0] == "1"',
  'concat(tolist([1]), ["a"])[0] == 1',
  'concat(values(tomap({ a = 1 })), tolist(["a"]))[0] == "1"',
  'lookup(tomap({ a = "x" }), "b", 1) == "1"',
  'lookup(tomap({ a = 1 }), "b", "2") == 2',
  'lookup({ a = "x" }, "b", 1) == 1',
])('types are unified as in Terraform, so that %s', async (condition) => {
  const { spec, problems } = await run({ 'main.tf': asking(condition) });
  expect([problems, spec.max_size]).toEqual([[], 9]);
});

test.each([
  ['(true ? 1 : var.v) == "1"', 'whose type decides the result'],
  ['contains([true ? 1 : var.v], "1")', 'whose type decides the result'],
  ['(true ? [1] : []) == [1]', 'whose type decides the result'],
])('%s depends on a type that is not known, and is reported', async (condition, problem) => {
  const { problems } = await run({ 'main.tf': variable('string', 'null') + asking(condition) });
  expect(problems).toEqual([expect.stringContaining(problem)]);
});
