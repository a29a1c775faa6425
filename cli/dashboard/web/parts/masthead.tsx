import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import { ENDPOINTS, type About } from '../../contract.ts';
import { chosenUser, post, sessionKey } from '../api.ts';
import { address } from '../router.ts';
import { persisted, useStore } from '../store.ts';
import { Dialog, UserField, userIn } from './dialog.tsx';
import { Icon } from './icon.tsx';

/** Empty follows the system. */
const theme = persisted('theme');
const applyTheme = (name: string): void => void (document.documentElement.style.colorScheme = name);
applyTheme(theme.value);
theme.subscribe(applyTheme);

export function Masthead({ about }: { about?: About }): VNode {
  const isOnRollouts = useStore(address).pathname.startsWith('/rollouts');
  return (
    <header class="masthead">
      <a class="skip" href="#main">
        Skip to the content
      </a>
      <div class="bar">
        <span class="brand">
          <img src="/dashboard/icon.svg" alt="" />
          Slipway
        </span>
        <nav class="tabs" aria-label="Sections">
          <a href="/" aria-current={!isOnRollouts}>
            Fleet
          </a>
          <a href="/rollouts" aria-current={isOnRollouts}>
            Rollouts
          </a>
        </nav>
        <div class="row actions">
          {about && (
            <span class="muted target">{about.user ? 'Local service' : new URL(about.api).host}</span>
          )}
          {about?.user && <Identity fallback={about.user} />}
          <label class="quiet">
            <Icon name="theme" />
            <select
              aria-label="Theme"
              value={useStore(theme)}
              onChange={(event) => theme.set(event.currentTarget.value)}
            >
              <option value="">System</option>
              <option value="light">Light</option>
              <option value="dark">Dark</option>
            </select>
          </label>
          <button class="quiet" onClick={() => void signOut()}>
            Sign out
          </button>
        </div>
      </div>
      {about && about.sandboxConnections.length > 0 && (
        <p class="sandbox">
          <strong>Sandbox.</strong> Clusters marked “simulated” are at simulated vendors: nothing real is
          created.
        </p>
      )}
    </header>
  );
}

async function signOut(): Promise<void> {
  // Errors are ignored: a server that has stopped has lost its session keys anyway.
  await post(ENDPOINTS.signOut).catch(() => undefined);
  sessionKey.set('');
}

function Identity({ fallback }: { fallback: string }): VNode {
  const user = useStore(chosenUser) || fallback;
  const [isAsking, setAsking] = useState(false);
  return (
    <>
      <button class="quiet" aria-label={`Acting as ${user}`} onClick={() => setAsking(true)}>
        <Icon name="user" />
        {user}
      </button>
      {isAsking && (
        <Dialog
          title="Who is acting?"
          verb="Save"
          onConfirm={async (form) => chosenUser.set(userIn(form) ?? '')}
          onClose={() => setAsking(false)}
        >
          <p>
            The local service takes your word for it. It records the name with what you do, and uses it to
            tell an operation’s author from its approver.
          </p>
          <UserField initial={user} />
        </Dialog>
      )}
    </>
  );
}
