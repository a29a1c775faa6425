/** Small charts of our own under CAST AI's names, in a repository on loopback. */
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { COMPONENTS } from '../../../shared/kinds/castai-aks/releases/catalogue.ts';

/** Only the agent has more than the first. They are older than it, so that it stays the latest. */
export const VERSIONS = { latest: '1.0.0', good: '0.9.0', neverReady: '0.8.0', rejected: '0.7.0' };

/** Whatever values arrive are kept in a Secret named like the release. */
const OBJECTS = `
apiVersion: v1
kind: Secret
metadata: { name: {{ .Release.Name }} }
data:
  values: {{ toJson .Values | b64enc }}
---
apiVersion: apps/v1
kind: Deployment
metadata: { name: {{ .Release.Name }} }
spec:
  replicas: {{ if eq .Chart.Version "${VERSIONS.rejected}" }}-1{{ else }}{{ dig "replicaCount" 1 .Values.AsMap }}{{ end }}
  selector: { matchLabels: { app: {{ .Release.Name }} } }
  template:
    metadata: { labels: { app: {{ .Release.Name }} } }
    spec: { containers: [{ name: main, image: "nothing.invalid/main:{{ .Chart.Version }}" }] }
{{- if lookup "v1" "ConfigMap" "default" (print "hold-" .Release.Name) }}
---
# No pod ever runs here, so Helm waits for this hook until it is killed.
apiVersion: batch/v1
kind: Job
metadata:
  name: hold
  annotations: { helm.sh/hook: "post-install,post-upgrade" }
spec:
  template:
    spec: { restartPolicy: Never, containers: [{ name: main, image: nothing.invalid/main }] }
{{- end }}
`;

export async function serveCharts(folder: string) {
  const served = new Map<string, Buffer | string>();
  const entries = COMPONENTS.map(({ chart: name }) => {
    const versions = name === 'castai-agent' ? Object.values(VERSIONS) : [VERSIONS.latest];
    const listed = versions.map((version) => {
      const metadata = { apiVersion: 'v2', name, version };
      const files = { 'Chart.yaml': JSON.stringify(metadata), 'templates/objects.yaml': OBJECTS };
      for (const [file, content] of Object.entries(files)) {
        mkdirSync(dirname(join(folder, name, file)), { recursive: true });
        writeFileSync(join(folder, name, file), content);
      }
      served.set(`/${name}-${version}.tgz`, execFileSync('tar', ['-czf', '-', '-C', folder, name]));
      return { ...metadata, urls: [`${name}-${version}.tgz`] };
    });
    return [name, listed];
  });
  served.set('/index.yaml', JSON.stringify({ apiVersion: 'v1', entries: Object.fromEntries(entries) }));

  const server = createServer(({ url = '' }, response) =>
    response.writeHead(served.has(url) ? 200 : 404).end(served.get(url)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    stop: () => void server.close(),
  };
}
