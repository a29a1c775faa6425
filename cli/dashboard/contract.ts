/** What the page and its server agree on. The page bundles this file, so it imports only types. */
import type { QueryOf, RouteName } from '../../shared/model/routes.ts';

/**
 * The routes that the page may call, each with the query parameters that it may set. The user's credentials
 * can do far more, such as delete a cluster, fetch a kubeconfig or override a window; the page cannot.
 */
export const CALLS = {
  listClusters: ['limit', 'cursor'],
  getCluster: [],
  listOperations: ['limit', 'cursor'],
  getOperation: [],
  getOperationLogs: [],
  listRollouts: ['limit', 'cursor'],
  getRollout: [],
  getPlan: [],
  drift: [],
  approve: ['digest'],
  reject: ['digest', 'message'],
  cancel: ['operation'],
  retry: ['operation'],
  cancelRollout: [],
  resumeRollout: ['skip_failed'],
} as const satisfies { [Name in RouteName]?: readonly (keyof QueryOf<Name>)[] };

export type CallName = keyof typeof CALLS;

/** All but the page and its files are POST requests, which no link, image or cache can make. */
export const ENDPOINTS = {
  /** Followed by a `CallName`. The path's parameters and the query both go in the query. */
  call: '/dashboard/call/',
  about: '/dashboard/about',
  signIn: '/dashboard/sign-in',
  signOut: '/dashboard/sign-out',
  signInWays: '/dashboard/sign-in-ways',
  showLink: '/dashboard/show-link',
  /** Takes a maintenance window's fields and `at`, in milliseconds, and returns an `Opening`. */
  opening: '/dashboard/opening',
} as const;

export const USER_HEADER = 'x-slipway-user';
export const CODE_PREFIX = '#code=';

/** Describes the service that the dashboard is connected to. */
export interface About {
  readonly api: string;
  /** The local service's default caller. Absent on AWS, where the credentials say who is calling. */
  readonly user?: string;
  readonly sandboxConnections: readonly string[];
}

/** The maintenance window that is open at the time asked about or, if none is, the next. */
export interface Opening {
  readonly opensAt: string;
  readonly closesAt: string;
}

export interface SignInWays {
  readonly link: boolean;
  readonly token: boolean;
}
