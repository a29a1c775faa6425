import assert from 'node:assert';
import { execFile, spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { stringify } from 'yaml';
import { findService, homeAt } from '../../../infra/local/home.ts';
import { PATHS } from '../../../infra/paths.ts';
import { CONTROLLER_ENVIRONMENT, CONTROLLER_FLAGS, LAB_CONFIG } from './k0s-builds.ts';
import type { K0sLab } from './k0s-lab.ts';
import { eventually } from './lab-host.ts';

const { K0SCTL } = process.env;
export const HAS_K0SCTL = Boolean(K0SCTL && process.env.K0S_BINARY && process.env.K0S_NEWER_BINARY);

const SLIPWAY = join(PATHS.root, 'cli/bin/slipway.js');

/** A user's machine in the lab, with a home folder, k0sctl, and Slipway's own command and service. */
export class Workstation {
  readonly home = mkdtempSync(join(tmpdir(), 'user-'));
  readonly #site: K0sLab;
  readonly #env = { HOME: this.home, SLIPWAY_HOME: join(this.home, 'slipway'), SSH_KNOWN_HOSTS: '/dev/null' };
  #service?: ChildProcess;

  constructor(site: K0sLab) {
    this.#site = site;
  }

  async open() {
    mkdirSync(join(this.home, '.ssh'));
    const keyPath = this.write('.ssh/id_ecdsa', this.#site.lab.privateKey);
    // k0sctl would otherwise take this from the machine's own ssh_config.
    this.write('.ssh/config', 'Host *\n  KexAlgorithms curve25519-sha256\n');
    const options = { env: this.#env, stdio: 'ignore' } as const;
    this.#service = spawn(process.execPath, [SLIPWAY, 'serve', '--port', '0'], options);
    await eventually(async () => assert(findService(homeAt(this.#env.SLIPWAY_HOME))));
    const connection = { ...this.#site.connection, keys: { [keyPath]: this.#site.lab.privateKey } };
    await this.slipway('connection', 'set', 'lab', '-f', this.write('connection.yaml', connection));
  }

  async close() {
    if (this.#service?.kill()) await once(this.#service, 'exit');
  }

  write(name: string, content: string | object) {
    const path = join(this.home, name);
    writeFileSync(path, typeof content === 'string' ? content : stringify(content), { mode: 0o600 });
    return path;
  }

  slipway(...args: string[]) {
    return this.#run(process.execPath, SLIPWAY, ...args);
  }

  k0sctl(...args: string[]) {
    return this.#run(resolve(K0SCTL!), ...args);
  }

  /** A k0sctl Cluster with what the lab needs added, so that nothing is asked of k0s's makers. */
  inLab({ spec: { hosts, k0s, ...spec }, ...cluster }: any) {
    const hostInLab = (host) => ({
      ...host,
      k0sDownloadURL: `${this.#site.releases.url}/%v/k0s-%v-%p`,
      ssh: { keyPath: join(this.home, '.ssh/id_ecdsa'), ...host.ssh },
      ...(host.role !== 'worker' && {
        installFlags: [...CONTROLLER_FLAGS, ...(host.installFlags ?? [])],
        environment: CONTROLLER_ENVIRONMENT,
      }),
    });
    const header = { apiVersion: 'k0s.k0sproject.io/v1beta1', kind: 'ClusterConfig' };
    const config = { ...header, ...k0s.config, spec: { ...LAB_CONFIG, ...k0s.config?.spec } };
    return {
      apiVersion: 'k0sctl.k0sproject.io/v1beta1',
      kind: 'Cluster',
      ...cluster,
      spec: { ...spec, hosts: hosts.map(hostInLab), k0s: { ...k0s, config } },
    };
  }

  #run(program: string, ...args: string[]) {
    return promisify(execFile)(program, args, { env: this.#env, cwd: this.home }).catch((error) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    });
  }
}
