import { expect, test } from 'vitest';
import { documentOf } from '../../cli/convert/render.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { checkManifest } from '../../shared/model/manifest.ts';
import { converter } from './support.ts';

const run = converter();

/** `body` begins on line 2. */
const cluster = (body: string, name = '"features"') => `resource "hopsworksai_cluster" "main" {
${body}
  name = ${name}
  head { instance_type = "m5.2xlarge" }
  rondb {
    single_node { instance_type = "t3a.xlarge" }
  }
  aws_attributes {
    region               = "us-east-2"
    instance_profile_arn = "arn:aws:iam::123456789012:instance-profile/hopsworks"
    bucket { name = "data" }
  }
}
`;

test("variables take their values in Terraform's order", async () => {
  const names = ['a', 'b', 'c', 'd', 'e'];
  const set = (from: number, value: string) =>
    names
      .slice(from)
      .map((name) => `${name} = "${value}"\n`)
      .join('');
  const files = {
    'main.tf': cluster(`tags = { ${names.map((name) => `${name} = var.${name}`).join(', ')} }`),
    'variables.tf': names.map((name) => `variable "${name}" { default = "default" }\n`).join(''),
    'terraform.tfvars': set(2, 'tfvars'),
    'a.auto.tfvars': set(3, 'auto'),
    'prod.tfvars.json': '{"e": "${file}"}',
  };
  const environment = Object.fromEntries(names.slice(1).map((name) => [`TF_VAR_${name}`, 'environment']));
  for (const target of ['.', 'main.tf']) {
    const { spec, problems } = await run(files, target, { environment, varFiles: ['prod.tfvars.json'] });
    expect(problems).toEqual([]);
    expect(spec.tags).toEqual({ a: 'default', b: 'environment', c: 'tfvars', d: 'auto', e: '${file}' });
  }
});

test.each([
  ['"${local.prefix}-${var.sizes["prod"]}"', 'ml-prod-3'],
  ['var.sizes[local.env] * 2 + 1', '7'],
  ['(local.env == "prod" && !false) ? "big" : aws_thing.x.id', 'big'],
  ['lookup(merge(var.sizes, { dev = 9 }), "test", "none")', 'none'],
  ['join(",", [for k, v in var.sizes : "${upper(k)}\\"${v}" if v > 0])', 'DEV"1,PROD"3'],
  ['{ for z in toset(["b", "a"]) : z => "${z}}" }["a"]', 'a}'],
  ['"$${HOME} %%{x} é\\n"', '${HOME} %{x} é\n'],
  ['<<-EOT\n    a ${local.env}\n      $${b} \\n\n  EOT', 'a prod\n  ${b} \\n\n'],
  ['file("${path.module}/init.sh")', 'echo ${HOME}\n'],
])('%s is resolved', async (expression, expected) => {
  const { spec, problems } = await run({
    'main.tf': `${cluster(`init_script = ${expression}`)}
      variable "sizes" { default = { prod = 3, dev = 1 } }
      locals {
        prefix = "ml-\${local.env}"
        env    = "prod"
        unused = aws_thing.x.id
      }`,
    'init.sh': 'echo ${HOME}\n',
  });
  expect([problems, spec.init_script]).toEqual([[], expected]);
});

test('what cannot be resolved is listed by attribute and line, and the manifest cannot be applied', async () => {
  const { problems, spec, clusters } = await run({
    'main.tf': `${cluster(`  # ssh_key = aws_key_pair.main.id
  ssh_key     = aws_key_pair.main.id
  init_script = templatefile("init.sh", {})
  version     = 3.10
  workers { instance_type = "m5.large" }
  workers {
    instance_type = var.type
  }
  tags = {
    known = "yes"
    owner = "team-\${local.a}"
  }`)}
      variable "type" {}
      locals {
        a = local.b
        b = local.a
      }`,
  });
  expect(problems.map((line) => line.replace(' hopsworksai_cluster.main', ''))).toEqual([
    expect.stringMatching(/version: is a number where text belongs/),
    'main.tf:3 ssh_key: depends on aws_key_pair.main.id, which only Terraform knows',
    'main.tf:8 workers[1].instance_type: depends on var.type, which has no value; give one with --var-file or TF_VAR_type',
    'main.tf:12 tags.owner: depends on local.a, which depends on itself',
    'main.tf:4 init_script: uses templatefile(), which is not evaluated',
  ]);
  expect(spec.tags).toEqual({ known: 'yes' });
  const {
    clusters: [optional],
  } = await run({ 'main.tf': cluster('ssh_key = aws_key_pair.main.id') });
  expect((await checkManifest(optional.manifest, KINDS)).valid).toBe(true);
  const checked = await Promise.all(
    [optional, clusters[0]].map((each) => checkManifest(documentOf(each), KINDS)),
  );
  expect(checked.map(({ valid }) => valid)).toEqual([false, false]);
});

test('count, for_each, dynamic blocks and local modules are expanded', async () => {
  const { clusters, problems, warnings } = await run(
    {
      'main.tf': `${cluster('count = 2', '"root-${count.index}"')}
        module "ml" {
          source   = "./ml"
          for_each = { eu = { small = 1, large = "2" }, us = {} }
          region   = each.key
          pools    = each.value
        }
        module "vpc" { source = "terraform-aws-modules/vpc/aws" }`,
      'ml/main.tf': `${cluster(
        `dynamic "workers" {
          for_each = var.pools
          iterator = pool
          content {
            instance_type = "m5.\${pool.key}"
            count         = pool.value
          }
        }`,
        '"ml-${var.region}"',
      )}
        variable "region" {}
        variable "pools" {}`,
    },
    '.',
  );
  expect([problems, warnings]).toEqual([[], [expect.stringContaining('module.vpc: is not a local module')]]);
  expect(clusters.map(({ resource, manifest }) => [resource.address, manifest.name])).toEqual([
    ['hopsworksai_cluster.main[0]', 'root-0'],
    ['hopsworksai_cluster.main[1]', 'root-1'],
    ['module.ml["eu"].hopsworksai_cluster.main', 'ml-eu'],
    ['module.ml["us"].hopsworksai_cluster.main', 'ml-us'],
  ]);
  expect(clusters[2].manifest.spec.workers).toEqual([
    { instance_type: 'm5.large', count: 2 },
    { instance_type: 'm5.small', count: 1 },
  ]);
});

test('an unknown count is not taken for one', async () => {
  const { problems } = await run({ 'main.tf': cluster('count = length(data.aws_zones.all.names)') });
  expect(problems).toEqual([expect.stringMatching(/^main.tf:2 \S+ count: depends on data.aws_zones/)]);
});

test('a sensitive variable becomes a reference, and nothing is computed from it', async () => {
  const { spec, secrets, problems } = await run({
    'main.tf': `${cluster('init_script = "run ${var.key} ${var.later}"\nssh_key = base64encode(var.key)')}
      variable "key" { sensitive = true }
      variable "later" { sensitive = true }`,
    'terraform.tfvars': 'key = "hunter22"',
  });
  expect(spec.init_script).toBe('run ${secret:features.key} ${secret:features.later}');
  expect(secrets).toStrictEqual({ 'features.key': 'hunter22', 'features.later': undefined });
  expect(problems).toEqual([expect.stringContaining('ssh_key: is computed from a sensitive variable')]);
});

test('prevent_destroy carries over, and what has no equivalent is named', async () => {
  const { manifests, warnings } = await run({
    'main.tf': cluster(`provider = hopsworksai.eu
      managed_user = false
      lifecycle {
        prevent_destroy = true
        ignore_changes  = [tags]
      }`),
  });
  expect(manifests[0].lifecycle).toEqual({ deletion_protection: true });
  expect(warnings).toEqual([
    expect.stringMatching(/managed_user: .* did you mean "managed_users"/),
    expect.stringContaining('lifecycle.ignore_changes: has no equivalent'),
  ]);
});

test('a file from Windows gives the same', async () => {
  const text = cluster('init_script = <<EOT\na\nEOT');
  const saved = Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');
  expect((await run({ 'main.tf': saved })).manifests).toEqual((await run({ 'main.tf': text })).manifests);
});

test('a byte that is not UTF-8 is harmless in a comment, and reaches no value or secret', async () => {
  const body = '# café\ninit_script = "café"\nssh_key = base64encode("café")\ntags = { a = var.key }';
  const { problems } = await run({
    'main.tf': Buffer.from(`${cluster(body)}variable "key" { sensitive = true }`, 'latin1'),
    'terraform.tfvars': Buffer.from('key = "mot-de-passé"', 'latin1'),
  });
  expect(problems).toEqual(
    ['ssh_key:', 'init_script:', 'the variable key'].map((what) =>
      expect.stringContaining(`${what} is not UTF-8`),
    ),
  );
});

test.each([
  [{ 'main.tf': 'locals {\n  a = "hunter22\n}' }, /main.tf:2 is not valid HCL \(invalid multi-line string\)/],
  [{ 'main.tf': cluster(''), 'override.tf': '' }, /such files are not merged/],
  [{ 'main.tf': 'module "self" { source = "./" }' }, /limit of 32 levels/],
  [{ 'main.tf': `locals { a = ${'['.repeat(9000)} }` }, /nests brackets deeper/],
  [{ 'notes.txt': '' }, /holds no .tf file/],
])('a folder that cannot be read says why: %#', async (files, message) => {
  await expect(run(files, '.')).rejects.toThrow(message);
});
