import { afterAll, beforeAll, beforeEach, expect } from 'vitest';
import type { Operation } from '../../../shared/model/operation.ts';
import { Harness } from '../../support/harness.ts';
import { K0sLab } from './k0s-lab.ts';
import { clientOf, type Client } from './kube-client.ts';
import { eventually, type HostOptions, type LabHost } from './lab-host.ts';

const TIME_SCALE = 2;

/** What Slipway and k0s leave on a host while it is in a cluster. */
export const TRACES = [
  '/usr/local/bin/k0s',
  '/usr/local/bin/.slipway',
  '/var/lib/k0s',
  '/var/lib/slipway',
  '/etc/k0s/k0s*',
  '/etc/systemd/system/k0s*',
  '/etc/init.d/k0s*',
  '/etc/conf.d/k0s*',
];

/**
 * A lab with these hosts, a release server and a Slipway, for one file. A cluster takes long to build, so
 * the file's tests are chapters of one story: each begins where the last ended, and none follows a failure.
 */
export function useSite<Name extends string>(hosts: Record<Name, HostOptions>) {
  const site = new Site<Name>();
  let hasFailed = false;
  beforeAll(() => site.open(hosts));
  afterAll(() => site.close());
  beforeEach(({ skip, onTestFailed }) => {
    skip(hasFailed, 'an earlier chapter failed');
    onTestFailed(async () => {
      hasFailed = true;
      console.log(await site.serviceLogs());
    });
  });
  return site;
}

class Site<Name extends string> extends K0sLab<Name> {
  readonly slipway = new Harness(TIME_SCALE);

  override async open(hosts: Record<Name, HostOptions>) {
    await super.open(hosts);
    await this.slipway.open({ simulate: [] });
    await this.slipway.setConnection('lab', this.connection);
  }

  override async close() {
    await this.slipway.close();
    await super.close();
  }

  /** A client of the Kubernetes API, with what `slipway kubeconfig` gives. */
  async kubernetes(): Promise<Client> {
    return clientOf(await this.kubeconfig());
  }

  async kubeconfig(): Promise<string> {
    return (await this.slipway.call('POST', `clusters/${this.name}/kubeconfig`)).kubeconfig;
  }

  async node(name: string) {
    return (await this.kubernetes())('GET', `/api/v1/nodes/${name}`);
  }

  /** Each node's state, in the words of `kubectl get nodes`. */
  async nodes() {
    const { items } = await (await this.kubernetes())('GET', '/api/v1/nodes');
    const stateOf = ({ spec, status }) =>
      (status.conditions.find(({ type }) => type === 'Ready').status === 'True' ? 'Ready' : 'NotReady') +
      (spec.unschedulable ? ',SchedulingDisabled' : '');
    return Object.fromEntries(items.map((node) => [node.metadata.name, stateOf(node)]));
  }

  /** Writes to the cluster's datastore. */
  async writeNote(name: string) {
    await (
      await this.kubernetes()
    )('POST', NOTES, { metadata: { name, labels: { note: 'yes' } } });
  }

  /** Binds a pod to a node. It never starts, but a drain has to wait for the kubelet to let it go. */
  async placePod(nodeName: string) {
    const containers = [{ name: 'app', image: '127.0.0.1:9/app' }];
    await (
      await this.kubernetes()
    )('POST', PODS, { metadata: { name: 'app' }, spec: { nodeName, containers } });
  }

  async notes(): Promise<string[]> {
    const { items } = await (await this.kubernetes())('GET', `${NOTES}?labelSelector=note`);
    return items.map(({ metadata }) => metadata.name);
  }

  /** Once `isTime` says so between two steps, `act` is done before the next one. */
  between(isTime: () => Promise<boolean>, act: () => Promise<unknown>) {
    return new Promise<void>((resolve) => {
      this.slipway.intercept = async (name, _event, invoke) => {
        if (name === 'step' && (await isTime().catch(() => false))) {
          this.slipway.intercept = undefined;
          await act();
          resolve();
        }
        return invoke();
      };
    });
  }

  /** Waits until the operation says that it cannot reach the host. */
  untilMissed({ address }: LabHost, { id }: Operation) {
    return eventually(async () => {
      const { steps } = await this.slipway.call('GET', `operations/${id}`);
      expect(steps.map(({ message }) => message).join()).toContain(`Cannot reach ${address}`);
    });
  }

  async serviceLogs() {
    const script =
      '(journalctl -o cat -u "k0s*" || cat /var/log/k0s.*) 2>/dev/null | tail -n 15 | cut -c 1-300';
    const logs = this.lab.hosts.map(
      async (host) =>
        `--- ${host.name}, ${host.address}\n${await host.run(script).catch(() => 'It is off.')}`,
    );
    return (await Promise.all(logs)).join('\n');
  }
}

export const PODS = '/api/v1/namespaces/default/pods';
const NOTES = '/api/v1/namespaces/default/configmaps';

/** Shows the operation's error and steps if it ended otherwise. */
export function expectOutcome({ status, error, steps }: Operation, expected: Operation['status']) {
  const story = steps.map((step) => `${step.status}: ${step.title}. ${step.message ?? ''}`);
  expect(status, [error, ...story].join('\n')).toBe(expected);
}

/** What `k0s status` says at each host's console. */
export function statuses(hosts: LabHost[]): Promise<any[]> {
  // A worker gives none in its first seconds.
  return Promise.all(
    hosts.map((host) => eventually(async () => JSON.parse(await host.run('k0s status -o json')))),
  );
}

/** The versions that run on these hosts, each once. */
export async function versionsOn(hosts: LabHost[]) {
  return [...new Set((await statuses(hosts)).map(({ Version }) => Version))];
}

export async function processIds(hosts: LabHost[]) {
  return (await statuses(hosts)).map(({ Pid }) => Pid);
}

export async function etcdMembers(controller: LabHost) {
  return Object.keys(JSON.parse(await controller.run('k0s etcd member-list')).members).sort();
}

/** On a worker with systemd, this version fails to start, until the returned function is called. */
export async function breakVersion(worker: LabHost, version: string) {
  const path = '/run/systemd/system/k0sworker.service.d/fault.conf';
  await worker.write(path, `[Service]\nExecStartPre=/bin/sh -c '! k0s version | grep -F ${version}'\n`);
  await worker.run('systemctl daemon-reload');
  return () => worker.run('rm "$1"; systemctl daemon-reload', path);
}
