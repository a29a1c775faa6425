// A user's CDK app with a kind of their own. Its step function then checks a connection of that kind.
import assert from 'node:assert';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { cpSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { Slipway } from 'slipway';

const stack = new Stack(new App({ outdir: 'cdk.out' }), 'Platform');
new Slipway(stack, 'Slipway', { kinds: ['acme/kind.ts'], builtInKinds: ['hopsworks', 'k0s'] });
const template = Template.fromStack(stack);
template.resourceCountIs('AWS::Lambda::LayerVersion', 0);
const [{ Properties: step }] = Object.values(
  template.findResources('AWS::Lambda::Function', { Properties: { FunctionName: 'slipway-step' } }),
);

// One loopback server stands in for the table, the secret store and Acme.
const server = createServer((request, response) => {
  const target = String(request.headers['x-amz-target']);
  if (target.endsWith('GetSecretValue')) {
    response.end(
      JSON.stringify({ SecretString: JSON.stringify({ kind: 'acme', endpoint, token: 'a-token' }) }),
    );
  } else response.end(request.url === '/clusters' ? '[]' : '{}');
}).listen(0, '127.0.0.1');
await once(server, 'listening');
const endpoint = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

for (const [name, value] of Object.entries(step.Environment.Variables))
  process.env[name] = typeof value === 'string' ? value : 'unresolved';
Object.assign(process.env, { AWS_REGION: 'us-east-1', AWS_ENDPOINT_URL: endpoint });

// Away from node_modules, as in Lambda.
const task = mkdtempSync(join(tmpdir(), 'slipway-task-'));
try {
  cpSync(join('cdk.out', `asset.${step.Code.S3Key.replace('.zip', '')}`), task, { recursive: true });
  const { handler } = await import(join(task, 'index.mjs'));
  const event = { task: 'inquiry', name: 'acme', inquiry: { about: 'connection' } };
  assert.match(JSON.stringify(await handler(event, {})), /Acme accepts the token/);
} finally {
  rmSync(task, { recursive: true });
  server.close();
  server.closeAllConnections();
}
