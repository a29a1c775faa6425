import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { ENDPOINTS, type SignInWays } from '../../contract.ts';
import { post, signIn } from '../api.ts';
import { useLive } from '../live.ts';
import { useTask } from '../parts/dialog.tsx';
import { Failure, Loaded } from '../parts/states.tsx';
import { useTitle } from '../router.ts';

/** A link leads here, and a sign-in holds for one host name. */
const LINK_HOST = '127.0.0.1';

export function SignInPage({ refusal }: { refusal?: string }): VNode {
  useTitle('Sign in');
  const ways = useLive(() => post<SignInWays>(ENDPOINTS.signInWays), { pace: () => undefined });
  const { failure = refusal, run } = useTask();
  const [isPrinted, setPrinted] = useState(false);
  const [token, setToken] = useState('');

  // At `localhost` this tab would never see the sign-in. A refusal stays until it has been read.
  const mustMove = location.hostname !== LINK_HOST && ways.value?.link && (!refusal || isPrinted);
  useEffect(() => {
    if (mustMove) location.replace(Object.assign(new URL(location.href), { hostname: LINK_HOST }));
  }, [mustMove]);

  async function print(): Promise<void> {
    setPrinted(false);
    // The command may have been started again since this page was loaded, and not in a terminal.
    const { link } = await post<SignInWays>(ENDPOINTS.showLink);
    setPrinted(link);
    if (link) return;
    ways.refresh();
    throw new Error(
      'Nothing was printed, as the service’s output is not a terminal. Sign in with its token.',
    );
  }

  const byLink = (
    <>
      <p>Open the link in the output of the command that serves this page. Each link signs in one browser.</p>
      <button class="primary" onClick={() => run(print)}>
        Print a new link there
      </button>
      <p role="status" class="muted">
        {isPrinted && 'Printed. Once you have opened it, this tab goes on by itself.'}
      </p>
    </>
  );
  const byToken = (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        run(() => signIn(token.trim()));
      }}
    >
      <label class="field">
        The service’s token
        <input
          type="password"
          autocomplete="off"
          required
          value={token}
          onInput={(event) => setToken(event.currentTarget.value)}
        />
      </label>
      <p class="muted">
        It is the file <code>token</code> in <code>SLIPWAY_HOME</code>, by default <code>~/.slipway</code>.
        The page does not keep it. Or run <code>slipway ui</code>, which prints a link.
      </p>
      <button type="submit">Sign in</button>
    </form>
  );

  return (
    <main class="card sign-in">
      <h1 class="brand">
        <img src="/dashboard/icon.svg" alt="" />
        Sign in to Slipway
      </h1>
      <Failure text={failure} />
      <Loaded live={ways}>{({ link, token: takesToken }) => [link && byLink, takesToken && byToken]}</Loaded>
    </main>
  );
}
