import type { VNode } from 'preact';
import { useEffect, useErrorBoundary, useRef, useState } from 'preact/hooks';
import { CODE_PREFIX, ENDPOINTS, type About } from '../contract.ts';
import { AboutContext, asError, post, sessionKey, signIn } from './api.ts';
import { useLive } from './live.ts';
import { ClusterPage } from './pages/cluster.tsx';
import { FleetPage } from './pages/fleet.tsx';
import { OperationPage } from './pages/operation.tsx';
import { RolloutPage } from './pages/rollout.tsx';
import { RolloutsPage } from './pages/rollouts.tsx';
import { SignInPage } from './pages/sign-in.tsx';
import { Masthead } from './parts/masthead.tsx';
import { StallWarning } from './parts/stall.tsx';
import { Empty, Loaded } from './parts/states.tsx';
import { address, useTitle } from './router.ts';
import { useStore } from './store.ts';

export function App(): VNode {
  const key = useStore(sessionKey);
  const { hash } = useStore(address);
  const [refusal, setRefusal] = useState<string>();
  const hasCode = hash.startsWith(CODE_PREFIX);

  useEffect(() => {
    if (!hasCode) return;
    history.replaceState(undefined, '', location.pathname + location.search);
    setRefusal(undefined);
    void signIn(hash.slice(CODE_PREFIX.length))
      .catch((error: unknown) => setRefusal(asError(error).message))
      .finally(() => address.set(new URL(location.href)));
  }, [hash]);

  return (
    <>
      {!hasCode && (key ? <Shell /> : <SignInPage refusal={refusal} />)}
      <StallWarning />
    </>
  );
}

function Shell(): VNode {
  const { pathname } = useStore(address);
  // Polled, because the service behind `slipway ui` may come back with or without a sandbox.
  const about = useLive(() => post<About>(ENDPOINTS.about), { pace: () => 30_000 });
  const main = useRef<HTMLElement>(null);
  const shownPath = useRef(pathname);

  // As after a real navigation, the keyboard and a screen reader start from the new page's top.
  useEffect(() => {
    if (shownPath.current !== pathname) main.current?.focus({ preventScroll: true });
    shownPath.current = pathname;
  }, [pathname]);

  return (
    <>
      <Masthead about={about.value} />
      <main id="main" tabIndex={-1} ref={main}>
        {about.value ? (
          <AboutContext.Provider value={about.value}>
            <Page key={pathname} path={pathname} />
          </AboutContext.Provider>
        ) : (
          <Loaded live={about}>{() => null}</Loaded>
        )}
      </main>
    </>
  );
}

function Page({ path }: { path: string }): VNode {
  const [crash] = useErrorBoundary() as [unknown, unknown];
  if (crash)
    return (
      <Empty title="This page could not be drawn" tone="bad">
        {asError(crash).message}
      </Empty>
    );

  const [, section, subject] = /^\/(\w*)(?:\/([\w.-]+))?\/?$/.exec(path) ?? [];
  if (section === 'rollouts') return subject ? <RolloutPage id={subject} /> : <RolloutsPage />;
  if (section === 'operations' && subject) return <OperationPage id={subject} />;
  if (section === 'clusters' && subject) return <ClusterPage name={subject} />;
  return section === '' || section === 'clusters' ? <FleetPage /> : <NoSuchPage />;
}

function NoSuchPage(): VNode {
  useTitle('No such page');
  return (
    <Empty title="There is no such page">
      <a href="/">Go to the fleet</a>
    </Empty>
  );
}
