/** The CLI's only access to the local service. It is slow to load, so it loads on demand. */
import type { listenOnLoopback, Server } from '../infra/local/server.ts';
import type { startService } from '../infra/local/service.ts';

export type LocalService = Awaited<ReturnType<typeof startService>>;

export async function startLocalService(options: Parameters<typeof startService>[0]): Promise<LocalService> {
  // By default the heap may grow to four times what is in use, which is gigabytes with thousands of operations open.
  (await import('node:v8')).setFlagsFromString('--heap-growing-percent=100');
  const service = await import('../infra/local/service.ts');
  return service.startService(options);
}

export async function startLoopbackServer(...args: Parameters<typeof listenOnLoopback>): Promise<Server> {
  const server = await import('../infra/local/server.ts');
  return server.listenOnLoopback(...args);
}

/** Resolves when the process is asked to end. Asking a second time ends it at once. */
export function shutdownRequested(): Promise<void> {
  const signals = ['SIGINT', 'SIGTERM'];
  return new Promise((resolve) => {
    function onSignal(): void {
      for (const signal of signals) process.off(signal, onSignal);
      resolve();
    }
    for (const signal of signals) process.on(signal, onSignal);
  });
}
