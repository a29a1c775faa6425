import { generateKeyPairSync } from 'node:crypto';
import ssh2 from 'ssh2';
import { LabHost, run, type HostOptions } from './lab-host.ts';

const BRIDGE = 'lab';
const SUBNET = '10.77.0';

/** Hosts on one bridge, which this process shares with them. Nothing has a route to anywhere else. */
export class Lab {
  /** Where the hosts reach servers of this process. */
  readonly address = `${SUBNET}.1`;
  readonly network = `${SUBNET}.0/24`;
  /** Lets every user into every host. */
  readonly privateKey = generateKeyPairSync('ec', { namedCurve: 'P-256' })
    .privateKey.export({ type: 'sec1', format: 'pem' })
    .toString();
  readonly hosts: LabHost[] = [];
  readonly #cgroups: string;

  static async open() {
    const cgroups = process.env.SLIPWAY_LAB_CGROUP;
    if (!cgroups) throw new Error('The lab needs namespaces of its own. Run `npm run test:hosts` as root.');
    const lab = new Lab(cgroups);
    // Without an address of its own, a bridge borrows a port's, and changes it as hosts are added.
    await run('ip', 'link', 'add', BRIDGE, 'address', '02:00:00:00:00:01', 'up', 'type', 'bridge');
    await run('ip', 'address', 'add', `${lab.address}/24`, 'dev', BRIDGE);
    return lab;
  }

  private constructor(cgroups: string) {
    this.#cgroups = cgroups;
  }

  /** Boots a host, and returns it once its SSH server listens. */
  async addHost(name: string, options: HostOptions = {}) {
    const key = ssh2.utils.parseKey(this.privateKey) as ssh2.ParsedKey;
    const host = new LabHost({
      ...options,
      name,
      address: `${SUBNET}.${11 + this.hosts.length}`,
      bridge: BRIDGE,
      cgroups: this.#cgroups,
      authorizedKey: `${key.type} ${key.getPublicSSH().toString('base64')}`,
    });
    this.hosts.push(host);
    await host.create();
    return host;
  }

  async close() {
    try {
      await Promise.all(this.hosts.map((host) => host.destroy()));
    } finally {
      await run('ip', 'link', 'delete', BRIDGE);
    }
  }
}
