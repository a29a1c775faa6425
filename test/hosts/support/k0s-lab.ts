import {
  CONTROLLER_ENVIRONMENT,
  CONTROLLER_FLAGS,
  k0sBuilds,
  LAB_CONFIG,
  type K0sBuilds,
} from './k0s-builds.ts';
import type { HostOptions, LabHost } from './lab-host.ts';
import { Lab } from './lab.ts';
import { startReleaseServer } from './release-server.ts';

/** Hosts that can run k0s, and a server to download it from. */
export class K0sLab<Name extends string = string> {
  readonly name = 'lab';
  readonly hosts = {} as Record<Name, LabHost>;
  builds!: K0sBuilds;
  releases!: Awaited<ReturnType<typeof startReleaseServer>>;
  lab!: Lab;

  async open(hosts: Record<Name, HostOptions>) {
    this.lab = await Lab.open();
    this.builds = await k0sBuilds();
    const { older, current, newer } = this.builds;
    this.releases = await startReleaseServer(
      this.lab.address,
      [older, current, newer].filter((build) => build !== undefined),
    );
    const mounts = { ...this.builds.mounts, ...this.releases.mounts };
    for (const [name, options] of Object.entries<HostOptions>(hosts))
      this.hosts[name] = await this.lab.addHost(name, { ...options, mounts });
  }

  async close() {
    await this.releases.close();
    await this.lab.close();
  }

  get connection() {
    return {
      kind: 'k0s',
      private_key: this.lab.privateKey,
      allowed_hosts: [this.lab.network],
      release_url: this.releases.url,
    };
  }

  /** An entry of `spec.hosts`. */
  entry({ address, user }: LabHost, role: string, { ssh = {}, ...rest }: any = {}) {
    const controller = { install_flags: CONTROLLER_FLAGS, environment: CONTROLLER_ENVIRONMENT };
    return { role, ssh: { address, user, ...ssh }, ...(role !== 'worker' && controller), ...rest };
  }

  manifest({ config = {}, ...spec }: any) {
    return {
      kind: 'k0s',
      name: this.name,
      connection: 'lab',
      spec: { wait_timeout: '10m', config: { spec: { ...LAB_CONFIG, ...config } }, ...spec },
    };
  }
}
