/** The toy kind with an application beside it. An upgrade moves three batches of nodes, one step each. */
import { startApplication, type AppRequest, type AppResponse } from '../../infra/testing/application.ts';
import { done, started } from '../../shared/model/driver.ts';
import { startToy, toy } from '../engine/toy.ts';

export const TOKEN = 'token-for-the-shop-4711';
export const ALARM = 'arn:aws:cloudwatch:us-east-1:123456789012:alarm:shop-5xx';
export const FUNCTION = 'arn:aws:lambda:us-east-1:123456789012:function:smoke';

export async function startShop() {
  const scene = await startToy();
  const { slipway, world, driver, step } = scene;
  const app = {
    requests: [] as AppRequest[],
    respond: (_request: AppRequest): AppResponse => ({ status: 200, body: 'ok' }),
  };
  const url = await startApplication((request) => (app.requests.push(request), app.respond(request)));
  const connect = (more = {}) =>
    slipway.setConnection('toys', {
      kind: 'toy',
      key: 'the-key-to-the-toy-box',
      secrets: { TOKEN },
      check_targets: [url, ALARM, FUNCTION],
      ...more,
    });
  await connect();

  driver.actions.batch = {
    ...driver.actions.version,
    start: async (context, name) => (await context.send(async () => world.sent.push(name)), started),
    check: async () => done,
  };
  const { apply } = driver.plan;
  driver.plan.apply = (input) => {
    const plan = apply(input);
    const batches = ['batch 1', 'batch 2'].map((name) =>
      step('upgrade', 'batch', name, { title: name, gated: true }),
    );
    return plan.steps[0]?.action === 'version' ? { ...plan, steps: [...batches, ...plan.steps] } : plan;
  };

  const http = (more = {}, probe = {}) => ({ name: 'shop', http: { url, ...probe }, ...more });
  const at = (version: number, checks: object[], upgrade = {}, lifecycle = {}) =>
    toy({ version }, { lifecycle: { upgrade: { checks, ...upgrade }, ...lifecycle } });
  const create = async (checks: object[] = [], upgrade = {}, lifecycle = {}) => {
    await slipway.apply(at(1, checks, upgrade, lifecycle));
    world.sent.length = 0;
  };
  /** The application's status, given whether the cluster is on the new version. */
  const serve = (statusOf: (isUpgraded: boolean) => number) => {
    app.respond = () => ({ status: statusOf(world.cluster.version > 1), body: 'ok' });
  };
  return { ...scene, app, url, connect, http, at, create, serve };
}

/** Such as `soak fail×3`. */
export const resultsOf = ({ checks }: any, index = 0) =>
  checks[index].results.map(({ stage, verdict, runs }) => `${stage} ${verdict}×${runs}`);

export const vector = (...values: [Record<string, string>, string][]): AppResponse => ({
  status: 200,
  body: JSON.stringify({
    status: 'success',
    data: {
      resultType: 'vector',
      result: values.map(([metric, value]) => ({ metric, value: [1.5, value] })),
    },
  }),
});
