import { describe, expect, it, vi } from 'vitest';
import { done, pending, started, type DriverTypes } from '../../shared/sdk/core.ts';
import { ensureFor, missing, underWay } from '../../shared/sdk/ensure.ts';

const ensure = ensureFor<DriverTypes>({ vendor: 'Acme', deadlineSeconds: 600, lagSeconds: 30 });
const after = (secondsSinceStart: number) => ({ secondsSinceStart }) as never;
const notStarted = {} as never;
const sizeIsMissing = async () => missing('the new size', 'c-1');

describe('ensure', () => {
  it('sends what is missing, and passes on what the poll found', async () => {
    const send = vi.fn(async () => {});
    expect(await ensure({ poll: sizeIsMissing, send }).start(notStarted, undefined)).toEqual(started);
    expect(send).toHaveBeenCalledExactlyOnceWith(notStarted, undefined, 'c-1');
  });

  it.each([
    ['the goal is reached', done, done, done],
    ["someone else's change is running", pending('busy'), pending('busy'), pending('busy')],
    ['a call whose reply was lost is being carried out', underWay('resizing'), started, pending('resizing')],
  ])('sends nothing when %s', async (_why, result, atStart, atCheck) => {
    const send = vi.fn(async () => {});
    const action = ensure({ poll: async () => result, send });
    expect(await action.start(notStarted, undefined)).toEqual(atStart);
    expect(await action.check(after(999), undefined)).toEqual(atCheck);
    expect(send).not.toHaveBeenCalled();
  });

  it('waits out the lag, and then reports a call that never shows as of unknown outcome', async () => {
    const action = ensure({ poll: sizeIsMissing });
    expect(await action.check(after(29), undefined)).toEqual(
      pending('waiting for Acme to show the new size'),
    );
    expect(await action.check(after(30), undefined)).toEqual({
      status: 'failed',
      isUnseen: true,
      reason: 'Acme accepted the request, but after 30s it does not show the new size.',
    });
  });

  it('sends again only after the lag, and only if the action allows it', async () => {
    const action = ensure({ poll: sizeIsMissing, afterLag: 'resend', lagSeconds: 90 });
    expect(await action.check(after(89), undefined)).toMatchObject({ status: 'pending' });
    expect(await action.check(after(90), undefined)).toMatchObject({ status: 'again' });
  });

  it('waits on the errors that mean "not yet", and throws the others', async () => {
    const failingWith = (message: string) =>
      ensure({
        poll: sizeIsMissing,
        send: () => Promise.reject(new Error(message)),
        retryOn: (error) => String(error).includes('propagating'),
      }).start(notStarted, undefined);
    expect(await failingWith('still propagating')).toEqual(pending('still propagating'));
    await expect(failingWith('forbidden')).rejects.toThrow('forbidden');
  });
});
