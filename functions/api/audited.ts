/** The requests that start no operation, and still belong in the audit. */
import type { Access } from '../../shared/engine/audit/record.ts';
import type { QueryRoute } from '../../shared/model/kind-routes.ts';
import { ROUTES, type Route, type RouteName } from '../../shared/model/routes.ts';
import type { ApiRequest } from './request.ts';

type Describe = (request: ApiRequest<unknown>) => Access | undefined;

// A body that is not valid is refused by its endpoint, before anything is revealed or changed.
const ACCESSES: Record<string, Describe | undefined> = {
  kubeconfig: ({ name }) => ({ action: 'fetch-kubeconfig', cluster: name }),
  downloadBackup: ({ name, id }) => ({ action: 'download-backup', cluster: name, subject: id }),
  setConnection: ({ name }) => ({ action: 'set-connection', connection: name }),
  addSecret: ({ name, body }) => ({
    action: 'set-secret',
    connection: name,
    subject: ROUTES.addSecret.body.safeParse(body).data?.name,
  }),
  deleteConnection: ({ name }) => ({ action: 'delete-connection', connection: name }),
  exportVault({ body }) {
    const cluster = ROUTES.exportVault.body.safeParse(body).data?.name;
    return cluster === undefined ? undefined : { action: 'export-credentials', cluster };
  },
  exportFile({ body }) {
    const backup = ROUTES.exportFile.body.safeParse(body).data?.backup;
    return backup && { action: 'download-backup', cluster: backup.cluster, subject: backup.id.slice(0, 80) };
  },
  importEntry({ body }) {
    const entry = ROUTES.importEntry.body.safeParse(body).data?.entry;
    return entry?.managed && { action: 'import-state', cluster: entry.name };
  },
} satisfies Partial<Record<RouteName, Describe>>;

export function accessOf(
  name: string,
  route: Route | QueryRoute,
  request: ApiRequest<unknown>,
): Access | undefined {
  if (!('queryName' in route)) return ACCESSES[name]?.(request);
  const isSensitive = route.permission === 'credentials' || route.permission === 'connections';
  return isSensitive ? { action: route.queryName, cluster: request.name } : undefined;
}
