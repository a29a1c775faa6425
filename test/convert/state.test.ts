import { truncateSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { convert } from '../../cli/convert/conversion.ts';
import { removedBlocks } from '../../cli/convert/removed-blocks.ts';
import { renderManifests } from '../../cli/convert/render.ts';
import { scratchFolder } from '../cli/files.ts';
import { hopsworksState, LICENSE_KEY } from './fixtures/hopsworks.ts';
import { shownStateOf, stateOf } from './fixtures/state.ts';
import { converter } from './support.ts';

const run = converter();
const scratch = scratchFolder();
const one = (changes, sensitive?) =>
  run({ state: stateOf({ ...hopsworksState('c-1', changes), sensitive }) });

const FLEET = [
  { ...hopsworksState('c-1', { name: 'a' }), key: 0 },
  { ...hopsworksState('c-2', { name: 'b' }), key: 1 },
  { ...hopsworksState('c-3'), module: 'module.region["eu"].module.ml' },
  { ...hopsworksState('c-4'), module: 'module.region["us"].module.ml' },
  { ...hopsworksState('c-5'), name: 'theirs', extra: { mode: 'data' } },
  { type: 'aws_s3_bucket', attributes: { bucket: 'features-data' } },
];

test('state gives what was set, without outputs and without the values that mean "not set"', async () => {
  const { manifests, clusters, warnings, problems } = await one({ init_script: '' });
  expect([warnings, problems, clusters[0].id]).toEqual([[], [], 'c-1']);
  expect(manifests).toEqual([
    {
      apiVersion: 'slipway/v1',
      kind: 'hopsworks',
      name: 'features',
      connection: 'hopsworks',
      spec: {
        version: '3.7.0',
        head: { instance_type: 'm5.2xlarge', disk_size: 512 },
        workers: [
          {
            instance_type: 'm5.2xlarge',
            disk_size: 256,
            spot_config: { max_price_percent: 100, fall_back_on_demand: false },
            count: 1,
          },
          { instance_type: 'm5.xlarge', disk_size: 512, count: 2 },
        ],
        rondb: { single_node: { instance_type: 't3a.xlarge', disk_size: 512 } },
        open_ports: { kafka: true },
        backup_retention_period: 7,
        tags: { team: 'ml' },
        issue_lets_encrypt_certificate: true,
        attach_public_ip: true,
        managed_users: false,
        os: 'ubuntu',
        aws_attributes: {
          region: 'us-east-2',
          bucket: { name: 'features-data', encryption: { mode: 'None', kms_type: 'Managed' } },
          instance_profile_arn: 'arn:aws:iam::012345678901:instance-profile/hopsworks',
          network: { vpc_id: 'vpc-1', subnet_id: 'subnet-1', security_group_id: 'sg-1' },
          ecr_registry_account_id: '012345678901',
        },
      },
    },
  ]);
});

test('a block that means something by being there stays, and one that is only a shell goes', async () => {
  const [aws] = hopsworksState().attributes.aws_attributes;
  const network = [{ vpc_id: '', subnet_id: '', security_group_id: '' }];
  for (const ebs_encryption of [[{ kms_key: '' }], [null]]) {
    const { spec, problems } = await one({ aws_attributes: [{ ...aws, ebs_encryption, network }] });
    expect([problems, spec.aws_attributes.ebs_encryption, spec.aws_attributes.network]).toEqual([
      [],
      {},
      undefined,
    ]);
  }
});

test('both forms give every instance in every module, under names of their own', async () => {
  const [state, shown] = [
    await run({ state: stateOf(...FLEET) }),
    await run({ shown: shownStateOf(...FLEET) }),
  ];
  expect(state.clusters.map(({ id, manifest: { name, spec } }) => [id, name, spec.name])).toEqual([
    ['c-1', 'a', undefined],
    ['c-2', 'b', undefined],
    ['c-3', 'features-region-eu-ml-main', 'features'],
    ['c-4', 'features-region-us-ml-main', 'features'],
  ]);
  expect(shown.manifests).toEqual(state.manifests);
});

test.each(['NFC', 'NFD'])("a name that no manifest may have stays the vendor's (%s)", async (form) => {
  const name = 'Café (prod)'.normalize(form);
  const { manifests, warnings } = await one({ name });
  expect(manifests).toMatchObject([{ name: 'Cafe-prod', spec: { name } }]);
  expect(warnings).toEqual([expect.stringContaining('so that is named Cafe-prod')]);
});

test('what does not carry over is said', async () => {
  const { warnings, problems } = await run({
    state: stateOf(
      { ...hopsworksState('c-1', { gpu_pool: [{ count: 1 }], later: '' }), extra: { status: 'tainted' } },
      { ...hopsworksState('c-0'), extra: { deposed: '00000001' } },
      { ...hopsworksState('c-2', { name: 'b', upgrade_in_progress: [{ to_version: '3.7.0' }] }), name: 'b' },
    ),
  });
  expect(warnings).toEqual([
    expect.stringContaining('is tainted'),
    expect.stringContaining('a replaced copy'),
    'state hopsworksai_cluster.main gpu_pool: Slipway has no such setting, so it is left out',
  ]);
  expect(problems).toEqual([expect.stringMatching(/cluster\.b version: is the target of an upgrade/)]);
});

describe('secrets', () => {
  test('a marked value becomes a reference, in both forms of state', async () => {
    const instance = { ...hopsworksState('c-1', { ssh_key: 'hush-hush' }), sensitive: [['ssh_key']] };
    for (const state of [stateOf(instance), shownStateOf(instance)]) {
      const { spec, secrets } = await run({ state });
      expect([spec.ssh_key, secrets['features.ssh_key']]).toEqual([
        '${secret:features.ssh_key}',
        'hush-hush',
      ]);
    }
  });

  test('a copy of a marked value is found in other text', async () => {
    const { spec } = await one({ ssh_key: 'hush-hush', init_script: 'echo hush-hush' }, [['ssh_key']]);
    expect(spec.init_script).toBe('echo ${secret:features.ssh_key}');
  });

  test('in a block that is marked as a whole, all text that can be a secret is one', async () => {
    const { spec, problems } = await one({}, [['aws_attributes', 0, 'bucket']]);
    expect(problems).toEqual([]);
    expect(spec.aws_attributes.bucket).toEqual({
      name: '${secret:features.name}',
      encryption: { mode: 'None', kms_type: 'Managed' },
    });
  });

  test('one that is too short to store is not copied either', async () => {
    const { spec, problems } = await one({}, [['tags', 'team']]);
    expect(spec.tags.team).toBe('${secret:features.team}');
    expect(problems).toEqual([expect.stringContaining('tags.team: is sensitive, but too short')]);
  });

  const KEY = '-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4\nMIIB\n-----END RSA PRIVATE KEY-----';
  test.each([
    ['export DB_PASSWORD=hunter22; run', 'hunter22'],
    ['curl -H "x-api-key: abcd1234" example', 'abcd1234'],
    ['login --password "two words"', 'two words'],
    ['{"clientSecret": "s3\\"cret"}', 's3\\"cret'],
    ['psql postgres://app:p4ss@word@db/app', 'p4ss@word'],
    [`cat > key <<EOF\n${KEY}\nEOF`, KEY],
  ])('an unmarked one is cut out of %j', async (script, value) => {
    const { spec, secrets } = await one({ init_script: script });
    const [[name, stored], ...others] = Object.entries(secrets);
    expect([stored, others]).toEqual([value, []]);
    expect(spec.init_script).toBe(script.replace(value, `\${secret:${name}}`));
  });

  test('what only points at a secret stays', async () => {
    const init_script =
      'TOKEN=$(fetch)\nPASSWORD="$1"\nTOKEN_FILE=token\nsecret: /etc/app/key\nuse_token: false';
    expect(await one({ init_script })).toMatchObject({ spec: { init_script }, secrets: {} });
  });
});

test('the YAML reads back as the manifests, names the secrets and holds none', async () => {
  const tags = { a: 'yes', b: '1.30', c: '007', d: 'x\r\n\u001b[31m\u009b\u202e', 'e\n# f': ' ' };
  const { clusters, manifests } = await one({ tags });
  const text = renderManifests(clusters);
  expect(parseAllDocuments(text).map((document) => document.toJS())).toEqual(manifests);
  expect(text).toContain(
    '#   kind: hopsworks\n#   api_key: ""\n#   secrets:\n#     features.LICENSE_KEY: ""',
  );
  expect(text).not.toContain(LICENSE_KEY);
  expect(text).not.toMatch(/[^\n -~]/);
});

test('a removed block is given only where every instance is leaving', async () => {
  const { clusters, source } = await run({ state: stateOf(...FLEET) });
  const block = (from) => `removed {\n  from = ${from}\n\n  lifecycle {\n    destroy = false\n  }\n}`;
  const nested = block('module.region.module.ml.hopsworksai_cluster.main');
  expect(removedBlocks(clusters, source)).toBe(`${block('hopsworksai_cluster.main')}\n\n${nested}`);
  expect(removedBlocks(clusters.slice(1), source)).toBe(
    '# Other instances of hopsworksai_cluster.main stay with Terraform, so run:\n' +
      `#   terraform state rm 'hopsworksai_cluster.main[1]'\n\n${nested}`,
  );
});

test('state that PowerShell saved gives the same', async () => {
  const text = stateOf(hopsworksState());
  const saved = Buffer.from(`\uFEFF${text.replaceAll('\n', '\r\n')}`, 'utf16le');
  expect((await run({ saved })).manifests).toEqual((await run({ text })).manifests);
});

test.each([
  ['{"version": 3, "modules": []}', 'not state of version 4'],
  ['{"version": 3, "backend": {}}', "the backend's settings"],
  ['{"format_version": "1.2", "planned_values": {}}', 'a saved plan'],
  ['{"encrypted_data": "x"}', 'encrypted state'],
  ['{"format_version": "1.0"}', 'has no cluster'],
  ['{"version": 4, "resources": [{"name": "x"}]}', 'resources[0].type: is required'],
  ['{"version": 4,\n"token": hunter22}', 'is not valid JSON'],
  ['Acquiring state lock...\n{"version": 4}', 'with nothing around it'],
  ['', 'is empty'],
])('%j is refused as %s', async (state, message) => {
  const error = await run({ state }).catch((thrown) => thrown);
  expect(error).toMatchObject({ code: 'invalid', message: expect.stringContaining(message) });
  expect(error.message).not.toContain('hunter22');
});

test('the limits are named', async () => {
  const path = scratch.write('large.tfstate', '{}');
  truncateSync(path, 100 * 2 ** 20 + 1);
  await expect(convert(path, { environment: {} })).rejects.toThrow('limit of 100 MB');
  const deep = stateOf(hopsworksState('c-1', { tags: 'DEEP' })).replace(
    '"DEEP"',
    '['.repeat(9000) + ']'.repeat(9000),
  );
  const instances = Array.from({ length: 20_001 }, () => ({}));
  const crowd = JSON.stringify({ version: 4, resources: [{ type: 'k0s_cluster', name: 'a', instances }] });
  await expect(run({ crowd })).rejects.toThrow('limit of 20,000 clusters');
  await expect(run({ deep })).rejects.toThrow('limit of 32 levels');
});
