import { describe, expect, it } from 'vitest';
import { health } from '../../../shared/kinds/castai-aks/health.ts';
import { AGENT } from '../../../shared/kinds/castai-aks/releases/catalogue.ts';
import { specSchema } from '../../../shared/kinds/castai-aks/spec/spec.ts';
import { BASE } from './fixtures.ts';
import { begin } from './scene.ts';

const deployment = (status: object) => ({
  type: 'deployments',
  metadata: { name: 'agent', generation: 1, annotations: { 'meta.helm.sh/release-name': AGENT.name } },
  spec: { replicas: 2 },
  status: {
    observedGeneration: 1,
    replicas: 2,
    updatedReplicas: 2,
    availableReplicas: 2,
    conditions: [],
    ...status,
  },
});

it.each<[object, string]>([
  [{}, 'done'],
  [{ cluster: { status: 'connecting', agentStatus: 'waiting-connection' } }, 'done'],
  [{ cluster: { status: 'warning' } }, 'pending'],
  [{ cluster: { agentStatus: 'non-responding' } }, 'pending'],
  [{ cluster: { status: '' } }, 'busy'],
  [{ cluster: { status: 'resuming', agentStatus: 'disconnected' } }, 'busy'],
  [{ helm: { site: undefined } }, 'pending'],
  [{ helm: { histories: new Map() } }, 'pending'],
  [{ helm: { workloads: [] } }, 'pending'],
  [{ helm: { workloads: [deployment({ replicas: 3, updatedReplicas: 1 })] } }, 'busy'],
  [
    { helm: { workloads: [deployment({ updatedReplicas: 1 }), deployment({ availableReplicas: 0 })] } },
    'pending',
  ],
  [{ releases: { 'cluster-controller': 'installed' } }, 'pending'],
])(
  'without the readiness wait, judges case %# as it should',
  ({ cluster, helm, releases = {} }: any, verdict) => {
    const facts = {
      cluster: { status: 'ready', agentStatus: 'online', ...cluster },
      helm: {
        site: {},
        histories: new Map([[AGENT, [{ status: 'deployed' }]]]),
        workloads: [deployment({})],
        ...helm,
      },
    };
    const result: any = health({
      spec: specSchema.parse(BASE),
      state: { releases },
      observed: { facts },
    } as any);
    expect(result.isBusy ? 'busy' : result.status).toBe(verdict);
  },
);

it('shows what runs, whatever a plan proposes, and a version that no spec pins', async () => {
  const { slipway, plan, outputs } = await begin({});
  const before = await outputs();
  expect(Object.keys(before)).toEqual(expect.arrayContaining(['client_id', 'client_secret_expires_at']));
  await plan({ agent_version: '2.0.0', authentication_method: 'workload_identity' });
  expect(await slipway.get('shop')).toMatchObject({ runningVersion: '1.0.0', outputs: before });
});

it('reinstalls a removed agent even when another release is to be upgraded', async () => {
  const { world, apply, head } = await begin({});
  const aks = world.aks('shop');
  aks.releases = aks.releases.filter(({ name }) => name !== 'castai-agent');
  await apply({ spot_handler_version: '2.0.0' });
  expect([head('castai-agent').status, head('castai-spot-handler').version]).toEqual(['deployed', '2.0.0']);
});

describe('a failed upgrade', () => {
  it('goes back to the versions that ran, of the other releases too', async () => {
    const pinned = { agent_version: '1.0.0', spot_handler_version: '1.0.0' };
    const { vendor, apply, head, deployByHand, slipway } = await begin(pinned);
    deployByHand('castai-agent', { version: '1.1.0' });
    deployByHand('castai-spot-handler', { version: '1.5.0' });
    slipway.pass(60);
    vendor.faults.arm({ type: 'fail-upgrade' });
    await apply({ agent_version: '1.2.0', spot_handler_version: '1.5.0' }, 'rolled-back');
    expect([head('castai-agent').version, head('castai-spot-handler').version]).toEqual(['1.1.0', '1.5.0']);
  });

  it('goes back past an earlier one that was left unfinished', async () => {
    const { vendor, apply, head, release } = await begin({ agent_version: '1.0.0' });
    const { helm } = vendor.tools;
    const refusal = { exitCode: 1, stdout: '', stderr: 'Error: the pre-rollback hook failed' };
    vendor.faults.arm({ type: 'fail-upgrade', times: 2 });
    vendor.tools.helm = async (call, signal) => (call.args[0] === 'rollback' ? refusal : helm(call, signal));
    await apply({ agent_version: '1.1.0' }, 'needs-attention');
    vendor.tools.helm = helm;
    await apply({ agent_version: '1.2.0' }, 'rolled-back');
    expect([head('castai-agent').version, release('castai-agent').rollout.stalls]).toEqual(['1.0.0', false]);
  });
});
