import { vi } from 'vitest';
import * as z from 'zod';
import type { Driver } from '../../shared/model/driver.ts';
import { listAll, readJson } from '../../shared/sdk/kubernetes/reading.ts';
import type { TestClient } from '../../infra/testing/client.ts';

/** What the engine hands a driver for this manifest, so that a test can call the driver's members itself. */
export async function poll(slipway: TestClient, driver: Driver<any>, manifest: any, query?: any) {
  const observe = vi.spyOn(driver, 'observe');
  // A plan that is refused has polled too.
  const refusal = await slipway.plan(manifest, query).catch((error) => error);
  const [[call], [result]] = [observe.mock.calls, observe.mock.results];
  observe.mockRestore();
  if (!call) throw refusal;
  const [context] = call;
  const input = { ...context, observed: await result!.value };
  const withApi = <Result>(work: (api: any) => Promise<Result>) => driver.kubernetes!.withApi(context, work);
  const list = (path: string, query?: Record<string, string>): Promise<any[]> =>
    withApi((api) => listAll(api, { path: path.split('/'), query }, z.any()));
  return {
    context,
    input,
    withApi,
    list,
    hops: () => driver.upgrade!.hops!(input),
    version: async () => (await withApi((api) => readJson(api, { path: ['version'] }, z.any()))).gitVersion,
    /** How many pods of shop/storefront are available. */
    available: async () =>
      (await list('apis/apps/v1/namespaces/shop/deployments'))[0].status.availableReplicas ?? 0,
  };
}
