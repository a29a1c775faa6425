import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { kubernetesToken } from '../../../shared/kinds/eks/api/token.ts';
import { Clock } from '../../../shared/model/clock.ts';
import { role } from './fixtures.ts';
import { adopted, expectStatus, startScene } from './scene.ts';

const ACCOUNT = '222222222222';
const check = (slipway, name: string) => slipway.call('POST', `connections/${name}/check`);

describe('a connection', () => {
  it("assumes its role with the machine's own credentials, and stores no key", async () => {
    const { slipway, vendor } = await startScene();
    const { access_key_id, secret_access_key, ...keyless } = vendor.connectionTo(ACCOUNT);
    onTestFinished(() => void vi.unstubAllEnvs());
    vi.stubEnv('AWS_ACCESS_KEY_ID', access_key_id);
    vi.stubEnv('AWS_SECRET_ACCESS_KEY', secret_access_key);
    vendor.seed({ name: 'shop', account: ACCOUNT, version: '1.32' });
    await slipway.setConnection('prod', keyless);
    expect(await check(slipway, 'prod')).toMatchObject({
      checked: `Amazon EKS lists 1 cluster in eu-west-1 for ${keyless.role_arn}.`,
    });
    expect(
      JSON.stringify(
        [...slipway.secrets.keys()]
          .filter((name) => name.includes('prod'))
          .map((name) => slipway.secrets.get(name)),
      ),
    ).not.toContain(secret_access_key);
  });

  it('sends its external id, and says why a role is refused', async () => {
    const { slipway, vendor } = await startScene();
    const connection = vendor.connectionTo(ACCOUNT);
    vendor.externalIds[connection.role_arn] = 'agreed-id';
    await slipway.setConnection('wrong', connection);
    await expect(check(slipway, 'wrong')).rejects.toThrow(/AWS STS refused AssumeRole \(AccessDenied\)/);
    await slipway.setConnection('right', { ...connection, external_id: 'agreed-id' });
    await check(slipway, 'right');
  });

  it('renews its session during an upgrade that takes hours', async () => {
    const { slipway, vendor } = await startScene();
    vendor.seed({ name: 'shop', account: ACCOUNT, version: '1.32' });
    vendor.seconds.updateNodeGroup = 3 * 3600;
    await slipway.setConnection('prod', vendor.connectionTo(ACCOUNT));
    const at = (version: string) => ({
      kind: 'eks',
      name: 'shop',
      connection: 'prod',
      spec: { manage: 'versions', version },
    });
    await slipway.import(at('1.32'), 'shop');
    expectStatus(await slipway.apply(at('1.33')), 'succeeded');
    expect(vendor.actions.filter(({ action }) => action === 'AssumeRole').length).toBeOneOf([7, 8]);
    expect(
      vendor.actions.filter(({ rejected, action }) => rejected && action !== 'DescribeInsightsRefresh'),
    ).toEqual([]);
  });

  it.each([
    [{ region: 'Europe' }, 'must be an AWS region'],
    [{ secret_access_key: undefined }, 'give both or neither'],
    [{ external_id: 'an-id' }, 'needs role_arn'],
    [{ role_arn: role('x').replace(':role/', ':user/') }, "must be an IAM role's ARN"],
  ])('with %j is refused', async (edits, message) => {
    const { slipway, vendor } = await startScene();
    await expect(slipway.setConnection('bad', { ...vendor.connection, ...edits })).rejects.toThrow(message);
  });
});

it('gives a kubeconfig whose token the cluster accepts for 15 minutes, and keeps no copy', async () => {
  const { slipway } = await adopted();
  const { kubeconfig } = await slipway.call<any>('POST', 'clusters/shop/kubeconfig');
  const { clusters, users } = JSON.parse(kubeconfig);
  const { token } = users[0].user;
  const url = new URL(Buffer.from(token.replace('k8s-aws-v1.', ''), 'base64url').toString());
  expect(Object.fromEntries(url.searchParams)).toMatchObject({
    Action: 'GetCallerIdentity',
    'X-Amz-Expires': '60',
    'X-Amz-SignedHeaders': 'host;x-k8s-aws-id',
  });
  const status = async () =>
    (await fetch(`${clusters[0].cluster.server}/version`, { headers: { authorization: `Bearer ${token}` } }))
      .status;
  expect(await status()).toBe(200);
  slipway.pass(16 * 60);
  expect(await status()).toBe(401);
  expect([...(await slipway.items()), ...slipway.logs].join()).not.toContain(token);
});

it.each([
  ['eu-west-1', 'sts.eu-west-1.amazonaws.com'],
  ['cn-north-1', 'sts.cn-north-1.amazonaws.com.cn'],
  ['eusc-de-east-1', 'sts.eusc-de-east-1.amazonaws.eu'],
])('signs a token in %s for %s, and calls nothing', async (region, host) => {
  const connection = { region, access_key_id: 'id', secret_access_key: 'secret' };
  const token = await kubernetesToken({ connection, clock: new Clock(), redact() {} } as any, 'shop');
  expect(new URL(Buffer.from(token.split('.')[1], 'base64url').toString()).host).toBe(host);
});
