import { expect, it, onTestFinished, vi } from 'vitest';
import { localLambdas } from '../../infra/local/lambdas.ts';

const POLL = { name: 'poll', control: { next: 'wait' } };
const WORK = { name: 'work', control: { next: 'continue' } };

/** Fills every slot, queues a poll and, some seconds later, other work. Returns the order in which the two ran. */
async function orderInBacklog(secondsBetween: number) {
  vi.useFakeTimers({ toFake: ['performance'] });
  onTestFinished(() => void vi.useRealTimers());
  const order: string[] = [];
  let release;
  const released = new Promise((resolve) => (release = resolve));
  const step = async (event: any) => (event.name ? order.push(event.name) : released);
  const lambdas = localLambdas({ step, api: step, tick: step });

  const invocations = [...Array.from({ length: 100 }, () => ({})), POLL].map((event) =>
    lambdas.invoke('step', event),
  );
  vi.advanceTimersByTime(secondsBetween * 1000);
  invocations.push(lambdas.invoke('step', WORK));
  release();
  await Promise.all(invocations);
  return order;
}

it('lets other steps pass a poll in a backlog', async () => {
  expect(await orderInBacklog(9)).toEqual(['work', 'poll']);
});

it('lets nothing pass a poll that has waited for ten seconds', async () => {
  expect(await orderInBacklog(11)).toEqual(['poll', 'work']);
});
