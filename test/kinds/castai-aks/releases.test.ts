import { describe, expect, it } from 'vitest';
import { kubeconfigOf } from '../../../shared/kinds/castai-aks/simulator/kubernetes.ts';
import { installedTool } from '../../../functions/tools.ts';
import { EVERY_COMPONENT } from './fixtures.ts';
import { begin } from './scene.ts';

describe('installing', () => {
  it('keeps the order among self-managed releases, with independent ones side by side', async () => {
    const { apply, plan, head, cluster, vendor } = await begin();
    const spec = {
      ...EVERY_COMPONENT,
      self_managed: true,
      autoscaler_settings: {
        node_downscaler: { evictor: { enabled: false } },
        unschedulable_pods: { pod_pinner: {} },
      },
      workload_scaling_policies: { web: {} },
      castai_components_labels: { 'example.com/team': 7 },
      kvisor_values: ['controller: { extraArgs: { image-scan-enabled: false } }'],
      agent_values: [{ apiURL: 'https://elsewhere.invalid', replicaCount: 3 }],
    };
    const { steps } = await plan(spec);
    const wave = (index: number) =>
      steps
        .filter(({ batch }) => batch === `deploy-${index}`)
        .map(({ subject }) => subject.replace('castai-', ''));
    expect([0, 1, 2].map(wave)).toEqual([
      ['agent', 'kvisor'],
      ['cluster-controller', 'evictor', 'pod-pinner', 'spot-handler', 'live'],
      [
        'evictor-ext',
        'workload-autoscaler',
        'workload-autoscaler-exporter',
        'pod-mutator',
        'ai-optimizer-proxy',
      ],
    ]);
    expect(steps.slice(-2).map(({ action }) => action)).toEqual(['set-policies', 'put-entry']);

    await apply(spec);
    const podLabels = { 'example.com/team': '7' };
    const apiURL = vendor.connection.endpoint;
    const castai = { apiKey: cluster().tokens[0], apiURL, clusterID: cluster().id };
    expect(
      head('castai-evictor-ext').at - head('castai-evictor').at,
      'it waits for the rollout before it',
    ).toBeGreaterThanOrEqual(2000);
    expect(head('castai-agent').values).toEqual({
      apiKey: castai.apiKey,
      apiURL,
      provider: 'aks',
      createNamespace: false,
      replicaCount: 3,
      podLabels,
    });
    expect(head('cluster-controller')).toMatchObject({
      chart: 'castai-cluster-controller',
      values: { castai, aks: { enabled: true }, podLabels },
    });
    expect(head('castai-evictor').values).toEqual({
      'castai-evictor-ext': { enabled: false },
      managedByCASTAI: false,
      replicaCount: 0,
      podLabels,
    });
    expect(head('castai-pod-pinner').values).toEqual({
      castai: { ...castai, grpcURL: 'grpc.cast.ai:443' },
      managedByCASTAI: false,
      podLabels,
    });
    expect(head('castai-spot-handler').values).toEqual({
      castai: { apiURL, clusterID: castai.clusterID, provider: 'azure' },
      createNamespace: false,
      podLabels,
    });
    expect(head('castai-live').values).toEqual({ castai });
    expect(head('castai-pod-mutator').values).toEqual({ castai, podLabels });
    expect(head('castai-workload-autoscaler').values.castai).toEqual({
      apiKeySecretRef: 'castai-cluster-controller',
      configMapRef: 'castai-cluster-controller',
    });
    expect(head('castai-kvisor').values.controller.extraArgs).toEqual({
      'kube-bench-cloud-provider': 'aks',
      'kube-linter-enabled': true,
      'image-scan-enabled': false,
      'kube-bench-enabled': true,
    });
  });

  it('refuses before any change for a missing Helm, a missing chart or a release that is not ours', async () => {
    const { vendor, world, apply, mutations, deployByHand, head } = await begin();
    const standIn = vendor.tools.helm;
    vendor.tools.helm = installedTool('absent-helm');
    expect((await apply({}, 'failed')).error).toContain("There is no absent-helm on the service's PATH");
    vendor.tools.helm = standIn;

    world.withdrawnCharts.add('castai-agent@9.9.9');
    expect((await apply({ agent_version: '9.9.9' }, 'failed')).error).toContain(
      'Chart castai-agent cannot be had',
    );
    deployByHand('castai-agent', { values: { apiKey: 'of-another-cluster' } });
    expect((await apply({}, 'failed')).error).toContain(
      'castai-agent. Set overwrite_existing_helm_releases: true',
    );
    expect(mutations()).toEqual([]);

    await apply({ overwrite_existing_helm_releases: true });
    expect(head('castai-agent')).toMatchObject({ number: 2, values: { provider: 'aks' } });
  });

  it("never hands Helm a kubeconfig's exec entry", async () => {
    const { vendor, connect, plan, helmCalls } = await begin({});
    const files = helmCalls.flatMap((call) => call.files?.kubeconfig ?? []);
    expect(JSON.parse(files[0]).users).toEqual([{ name: 'slipway', user: { token: expect.any(String) } }]);

    await connect({
      kubeconfig: kubeconfigOf(vendor.connection.endpoint, 'shop', false).replace(
        'kubelogin',
        'other-program',
      ),
    });
    await expect(plan({})).rejects.toThrow('Slipway runs no `exec` entry');
    await connect({ azure: { ...vendor.connection.azure, admin_credentials: true } });
    expect((await plan({})).type).toBe('none');
  });

  it.each([
    ['pending-install', 'uninstall'],
    ['pending-upgrade', 'rollback'],
  ])('gives a release left %s five minutes, and then repairs it', async (status, repair) => {
    const { slipway, apply, head, release, helmRuns } = await begin({});
    const { revisions } = release('castai-agent');
    const abandoned = { ...head('castai-agent'), number: 2, status, at: slipway.clock.now() };
    revisions.splice(status === 'pending-install' ? 0 : 1, 1, abandoned);
    await apply({});
    expect(helmRuns(repair)).toEqual(['castai-agent']);
    expect(head('castai-agent').status).toBe('deployed');
    expect(head('castai-agent').at - abandoned.at).toBeGreaterThanOrEqual(300_000);
  });
});

describe('changing', () => {
  it("leaves CAST AI the versions and the values that it set, and takes back only the spec's own", async () => {
    const { apply, plan, head, deployByHand } = await begin({
      pod_pinner_values: [{ verbose: true }],
      evictor_version: '0.5.0',
    });
    deployByHand('castai-pod-pinner', { version: '2.0.0', values: { replicaCount: 2 } });
    deployByHand('castai-evictor', { version: '2.0.0', values: { replicaCount: 1, dryRun: true } });
    const repinned = await plan({ pod_pinner_values: [{ verbose: true }], evictor_version: '0.6.0' });
    expect(repinned).toMatchObject({
      steps: [],
      notes: [expect.stringContaining('evictor_version has no effect now')],
    });

    await apply({ castai_components_labels: { team: 'a' } });
    expect(head('castai-pod-pinner')).toMatchObject({
      version: '2.0.0',
      values: { replicaCount: 2, podLabels: { team: 'a' } },
    });
    expect(head('castai-pod-pinner').values).not.toHaveProperty('verbose');
    expect(head('castai-evictor').number).toBe(2);
  });

  it('uninstalls nothing when self_managed flips, either way', async () => {
    const { apply, head, helmRuns } = await begin({ install_omni: true });
    await apply({ install_omni: true, self_managed: true, cluster_controller_version: '0.9.0' });
    expect(head('cluster-controller').version).toBe('0.9.0');
    expect(head('castai-evictor').values.managedByCASTAI).toBe(false);
    await apply({ install_omni: true });
    expect(head('castai-evictor').values).not.toHaveProperty('managedByCASTAI');
    expect(helmRuns('uninstall')).toEqual([]);
  });

  it('sets Omni up with the cluster token, not the API key, and takes it down again', async () => {
    const { world, apply, head, cluster } = await begin({
      install_omni: true,
      kvisor_grpc_addr: 'kvisor.prod-eu.cast.ai:443',
    });
    const { secrets, namespaces } = world.aks('shop');
    expect(atob(secrets['castai-omni/castai-omni-agent-token'].CASTAI_AGENT_TOKEN)).toBe(cluster().tokens[0]);
    expect(head('castai-omni-agent')).toMatchObject({
      chart: 'omni-agent',
      version: '1.16.3',
      values: {
        castai: { grpcAddr: 'kvisor.prod-eu.cast.ai:443' },
        liqo: { apiServer: { address: 'https://shop.aks.invalid' } },
      },
    });
    expect(cluster().omni).toEqual({ omniAgentVersion: '1.16.3', podCidr: '10.244.0.0/16' });
    expect(namespaces['castai-agent']).toEqual({ 'omni.cast.ai/enable-scheduling-local-only': 'true' });

    await apply({});
    expect([head('castai-omni-agent'), cluster().omni, secrets, namespaces['castai-agent']]).toEqual([
      undefined,
      undefined,
      {},
      {},
    ]);
  });
});

describe('rolling back', () => {
  it('undoes the upgraded releases in reverse order, and touches no other', async () => {
    const { vendor, apply, head, helmRuns } = await begin({});
    vendor.faults.arm({ type: 'fail-upgrade', after: 1 });
    const upgraded = {
      agent_version: '2.0.0',
      cluster_controller_values: [{ verbose: true }],
      evictor_ext_version: '2.0.0',
    };
    expect((await apply(upgraded, 'rolled-back')).error).toContain(
      'deployments/cluster-controller did not roll out',
    );
    expect(helmRuns('rollback')).toEqual(['cluster-controller', 'castai-agent']);
    expect(head('castai-agent').version).toBe('1.0.0');
    expect(head('cluster-controller').values).not.toHaveProperty('verbose');
  });

  it('returns to values that were set by hand when putting them right fails', async () => {
    const { vendor, apply, plan, head, deployByHand, slipway } = await begin({});
    deployByHand('castai-agent', { values: { password: 'typed-by-hand' } });
    expect((await plan({})).changes).toMatchObject([
      { path: 'spec.agent_values', from: '(the release has other values)' },
    ]);
    vendor.faults.arm({ type: 'fail-upgrade' });
    await apply({}, 'rolled-back');
    expect(head('castai-agent').values.password).toBe('typed-by-hand');
    expect(await slipway.everythingVisible()).not.toContain('typed-by-hand');
  });

  it('goes back past a revision that already had the failed values', async () => {
    const { vendor, apply, head, deployByHand } = await begin({});
    deployByHand('castai-agent', { values: { verbose: true } });
    vendor.faults.arm({ type: 'fail-upgrade' });
    await apply({ agent_values: [{ verbose: true }], agent_version: '2.0.0' }, 'rolled-back');
    expect(head('castai-agent').values).not.toHaveProperty('verbose');
  });

  it('does not bring back a token that has been replaced since', async () => {
    const { apply, run, head, cluster } = await begin({});
    await apply({ agent_version: '2.0.0' });
    await run('rotate', 'succeeded', { only: 'cluster-token' });
    await run('rollback');
    expect(head('castai-agent')).toMatchObject({ version: '1.0.0', values: { apiKey: cluster().tokens[1] } });
  });
});
