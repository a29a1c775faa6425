import { describe, expect, it } from 'vitest';
import { connectionSchema } from '../../../../shared/kinds/eks/connection.ts';
import type { EksSimulator } from '../../../../shared/kinds/eks/simulator/simulator.ts';
import { startHarness } from '../../../support/harness.ts';
import { allows } from '../../../support/iam.ts';
import { policy } from './policies.ts';

const STEP_ROLE = 'arn:aws:iam::123456789012:role/step';

/** What STS is asked when a connection of each name, all alike, is checked. */
async function requestsFor(...names: string[]) {
  const slipway = await startHarness({ simulate: ['eks'] });
  const vendor = slipway.simulator<EksSimulator>('eks');
  for (const name of names) {
    await slipway.setConnection(name, vendor.connectionTo('222222222222'));
    await slipway.call('POST', `connections/${name}/check`);
  }
  return vendor.actions.filter(({ action }) => action === 'AssumeRole').map(({ input }): any => input);
}

describe('the trust policy', () => {
  it("admits one team's connections, and not another team's copy of one", async () => {
    const Statement = [{ Effect: 'Allow', Action: 'sts:AssumeRole', Resource: '*' }];
    const identity = [{ Version: '2012-10-17', Statement }];
    const resource = policy('trust', { STEP_ROLE_ARN: STEP_ROLE, CONNECTION_NAME: 'retail-*' });
    const admits = ({ RoleArn, RoleSessionName }, principal = STEP_ROLE) =>
      allows(
        { principal, identity, resource },
        { action: 'sts:AssumeRole', resource: RoleArn, context: { 'sts:RoleSessionName': RoleSessionName } },
      );
    const [own, copy] = await requestsFor('retail-prod', 'search-prod');
    expect([await admits(own), await admits(copy), await admits(own, `${STEP_ROLE}-other`)]).toEqual([
      true,
      false,
      false,
    ]);
  });

  it("gets as much of a long connection's name as STS takes", async () => {
    expect(await requestsFor('a'.repeat(63))).toMatchObject([
      { RoleSessionName: `slipway-${'a'.repeat(56)}` },
    ]);
  });
});

it.each([
  [{ endpoint: 'https://eks.example.com' }, /needs access_key_id/],
  [{ endpoint: 'https://eks.example.com', role_arn: STEP_ROLE }, /needs access_key_id/],
  [{ endpoint: 'https://eks.example.com', access_key_id: 'id', secret_access_key: 'secret' }, /^$/],
  [{ endpoint: 'http://127.0.0.1:4566' }, /^$/],
  [{ endpoint: 'no URL' }, /^must be an https/],
])("Slipway's own credentials sign for no address that a connection chooses: %j", (fields, problem) => {
  const { error } = connectionSchema.safeParse({ region: 'eu-west-1', ...fields });
  expect(error?.issues.map(({ message }) => message).join() ?? '').toMatch(problem);
});
