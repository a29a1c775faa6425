/** A proxy may respond in place of any of the kind's services, or a service may deny what exists. */
import { beforeEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { driver } from '../../../shared/kinds/castai-aks/driver.ts';
import { sendHttp, type HttpRequest } from '../../../shared/sdk/http.ts';
import { SUBSCRIPTION } from './fixtures.ts';
import { begin, type Scene } from './scene.ts';

vi.mock(import('../../../shared/sdk/http.ts'), { spy: true });
const real = await vi.importActual<{ sendHttp: typeof sendHttp }>('../../../shared/sdk/http.ts');
beforeEach(() => void vi.mocked(sendHttp).mockReset());

type Reply = [status: number, body: unknown];

/** A call that gets a reply here never reaches the simulator. */
function respondWith(replyTo: (request: HttpRequest) => Reply | false | undefined) {
  vi.mocked(sendHttp).mockImplementation(async (request) => {
    const reply = replyTo(request);
    if (!reply) return real.sendHttp(request);
    const [status, body] = reply;
    return { status, headers: {}, text: typeof body === 'string' ? body : JSON.stringify(body) };
  });
}

function ownNotFound({ vendor }: HttpRequest): Reply {
  if (vendor === 'CAST AI') return [404, { message: 'cluster not found', fieldViolations: [] }];
  if (vendor === 'Kubernetes') return [404, { kind: 'Status', message: 'secrets "it" not found' }];
  return [404, { error: { code: 'ResourceNotFound', message: 'It was not found.' } }];
}

function ownMissingRoute({ vendor }: HttpRequest): Reply {
  if (vendor === 'CAST AI') return [404, { message: 'Not Found', fieldViolations: [] }];
  if (vendor === 'Kubernetes')
    return [404, { kind: 'Status', message: 'the server could not find the requested resource' }];
  return [404, { error: { code: 'SubscriptionNotFound', message: 'It could not be found.' } }];
}

const PAGE = '<html><body>Nothing here</body></html>';

function expectNothingLeft({ vendor, world }: Scene) {
  const { releases, secrets } = world.aks('shop');
  expect({
    clusters: vendor.clusters(),
    applications: world.applications.all(),
    resources: world.resources.all(),
    omni: world.registrations.all().flatMap(({ omni }) => omni ?? []),
    releases,
    secrets,
  }).toEqual({ clusters: [], applications: [], resources: [], omni: [], releases: [], secrets: {} });
}

/** Returns a function that says whether the teardown has begun. */
function watchTeardown({ slipway }: Scene) {
  let hasBegun = false;
  slipway.once(
    ({ phase }) => phase === 'teardown',
    () => (hasBegun = true),
  );
  return () => hasBegun;
}

describe('a delete', () => {
  it.each<[string, (request: HttpRequest) => Reply | false]>([
    ['a foreign 404 page', () => [404, PAGE]],
    ["a gateway's 404 in JSON", () => [404, { message: 'Not Found' }]],
    ['an empty 200', () => [200, '']],
    ['a 401', () => [401, { message: 'Unauthorized' }]],
    ["the service's 404 for a route or an account", ownMissingRoute],
    ["the service's own not-found", (request) => request.vendor !== 'Kubernetes' && ownNotFound(request)],
  ])('leaves nothing behind when each of its calls first gets %s', async (_name, replyTo) => {
    const scene = await begin({ install_omni: true, node_templates: { jobs: {} } });
    const hasBegun = watchTeardown(scene);
    const misled = new Map<string, string>();
    respondWith((request) => {
      const call = `${request.method} ${request.url.pathname}`;
      if (!hasBegun() || misled.has(call)) return undefined;
      misled.set(call, request.vendor);
      return replyTo(request);
    });
    // The tokens that the create got have expired, so it has to sign in as well.
    scene.slipway.pass(3600);
    await scene.run('delete');
    expectNothingLeft(scene);
    expect([...misled.values()]).toEqual(
      expect.arrayContaining(['CAST AI', 'Azure', 'Microsoft Graph', 'Kubernetes']),
    );
  });

  it.each(['Microsoft Entra ID', 'Azure', 'Microsoft Graph', 'Kubernetes'])(
    'fails, and keeps the record, for as long as a 404 page is returned for %s',
    async (service) => {
      const scene = await begin({});
      const hasBegun = watchTeardown(scene);
      respondWith(({ vendor }) => {
        if (!hasBegun()) return undefined;
        // A rejected token makes Slipway sign in again.
        if (service === 'Microsoft Entra ID' && vendor === 'Azure') scene.slipway.pass(3600);
        return vendor === service && [404, PAGE];
      });
      expect((await scene.run('delete', 'failed')).error).toMatch(
        new RegExp(`as ${service} does|not ${service}'s own`),
      );
      respondWith(() => undefined);
      await scene.run('retry');
      expectNothingLeft(scene);
    },
  );

  it('sends its call, and keeps the identity, while CAST AI denies a cluster that it lists', async () => {
    const scene = await begin({});
    const { vendor, world, mutations } = scene;
    const deleteCalls = () => mutations(/^DELETE .*external-clusters/).length;
    vendor.faults.arm({ type: 'false-not-found', times: 1000 });
    scene.slipway.once(
      () => deleteCalls() === 3,
      () => {
        expect([vendor.clusters().length, world.applications.all().length]).toEqual([1, 1]);
        vendor.faults.clear();
      },
    );
    await scene.run('delete');
    expect(deleteCalls()).toBeGreaterThan(3);
    expectNothingLeft(scene);
  });

  it('removes the identity when Slipway is redeployed after the cluster is deregistered', async () => {
    const scene = await begin({});
    const { version } = driver;
    onTestFinished(() => void Object.assign(driver, { version }));
    let identitiesAtRedeploy = 0;
    scene.slipway.once(
      () => scene.vendor.clusters().length === 0,
      () => {
        identitiesAtRedeploy = scene.world.applications.all().length;
        Object.assign(driver, { version: version + 1 });
      },
    );
    await scene.run('delete');
    expect(identitiesAtRedeploy).toBe(1);
    expectNothingLeft(scene);
  });
});

describe('a create', () => {
  it('makes no second application while Graph denies the first for a minute', async () => {
    const { slipway, world, apply } = await begin({});
    const begunAt = slipway.clock.now();
    respondWith((request) => {
      if (request.vendor !== 'Microsoft Graph' || request.method !== 'GET') return undefined;
      if (slipway.clock.secondsSince(begunAt) >= 60) return undefined;
      return request.url.search ? [200, { value: [] }] : ownNotFound(request);
    });
    expect((await apply({})).steps[0].title).toBe('Create the application for CAST AI');
    expect(world.applications.all()).toHaveLength(1);
  });

  it.each([
    ['', []],
    [', and its reply is lost', [{ type: 'drop-reply' }]],
  ] as const)('registers once when CAST AI denies the new cluster%s', async (_name, faults) => {
    const { vendor, apply } = await begin();
    for (const fault of [{ type: 'false-not-found', times: 3 } as const, ...faults]) vendor.faults.arm(fault);
    await apply({});
    expect([vendor.clusters().length, vendor.faults.armed]).toEqual([1, []]);
  });
});

describe('an upgrade', () => {
  it.each([
    'Error: UPGRADE FAILED: Unauthorized',
    "Error: invalid character '<' looking for beginning of value",
    'Error: looks like "https://charts.invalid" is not a valid chart repository or cannot be reached',
    '',
  ])('is not rolled back when Helm fails once with "%s"', async (stderr) => {
    const { vendor, apply, head } = await begin({});
    const { helm } = vendor.tools;
    vendor.tools.helm = async (call, signal) => {
      if (call.args[0] !== 'upgrade') return helm(call, signal);
      vendor.tools.helm = helm;
      return { exitCode: 1, stdout: '', stderr };
    };
    await apply({ agent_version: '2.0.0' });
    expect(head('castai-agent').version).toBe('2.0.0');
  });

  it("shows neither the kubeconfig's token nor a part of a secret that Helm quotes", async () => {
    const { slipway, vendor, connect, apply } = await begin({});
    const KEY = 'first-line-of-it\nError: second-line-of-it';
    await connect({ secrets: { KEY } });
    const { helm } = vendor.tools;
    let token = '';
    vendor.tools.helm = async (call, signal) => {
      if (call.args[0] !== 'upgrade') return helm(call, signal);
      token = JSON.parse(call.files!.kubeconfig).users[0].user.token;
      return { exitCode: 1, stdout: '', stderr: `warning: ${KEY}\nError: rejected for ${token}\n` };
    };
    const { error } = await apply({ agent_values: [{ key: '${secret:KEY}' }] }, 'rolled-back');
    expect(error).toContain('rejected for [redacted]');
    const visible = await slipway.everythingVisible();
    for (const secret of [token, 'line-of-it']) expect(visible.includes(secret), secret).toBe(false);
  });
});

describe('state that an earlier release stored through secret masking', () => {
  const OTHER = '99999999-9999-4999-8999-999999999999';
  const rotated = (id: string) => id.replace('/shop/', '/rotated/').replace(SUBSCRIPTION, OTHER);

  /** The next step that runs rewrites the stored state, as a rotation once did. */
  async function spoil({ apply }: Scene, spec: object, change: (state: any) => object) {
    const action = driver.actions['send-credentials'];
    const start = action.start.bind(action);
    const spy = vi.spyOn(action, 'start').mockImplementation(async (context, goal) => {
      const result = await start(context, goal);
      await context.saveState(change(context.state));
      return result;
    });
    onTestFinished(() => spy.mockRestore());
    await apply({ ...spec, no_proxy: ['localhost'] });
    expect(spy).toHaveBeenCalledOnce();
  }

  it.each<[string, object, (state: any) => object]>([
    [
      'has another group and subscription',
      { authentication_method: 'workload_identity' },
      ({ resources }) => ({ resources: resources.map(rotated) }),
    ],
    ['has lost its resources', { authentication_method: 'workload_identity' }, () => ({ resources: [] })],
    ['has another application', {}, ({ application }) => ({ application: { ...application, id: OTHER } })],
  ])('orphans nothing when it %s', async (_name, spec, change) => {
    const scene = await begin(spec);
    await spoil(scene, spec, change);
    await scene.run('delete');
    expectNothingLeft(scene);
    expect(scene.vendor.calls.filter(({ summary }) => summary.includes(`/subscriptions/${OTHER}`))).toEqual(
      [],
    );
  });
});
