/** Linux hosts behind a bastion, over real SSH. */
import { createServer, type Socket } from 'node:net';
import pLimit from 'p-limit';
import * as z from 'zod';
import { SlipwayError } from '../../../sdk/core.ts';
import {
  Faults,
  type Call,
  type ClusterTruth,
  type OutsideAction,
  type SimulatedCluster,
  type Simulator,
  type SimulatorOptions,
} from '../../../sdk/simulator/contract.ts';
import { listen } from '../../../sdk/simulator/listen.ts';
import { writesEnded } from '../../../sdk/simulator/record-files.ts';
import { folderIn, Records } from '../../../sdk/simulator/records.ts';
import type { Machine } from './machine.ts';
import { actOutside, truthOf } from './outside.ts';
import { RELEASE_URL } from './releases.ts';
import { knownHostsLine, newKey, parsedKey, serve, type Reply } from './ssh.ts';
import type { Cluster, HostState } from './state.ts';
import { emptyDisk, NETWORKS, World } from './world.ts';

const keysSchema = z.object({ id: z.string(), client: z.string(), bastion: z.string() });

const CALLS_KEPT = 5000;
const BANNER = '*** This system is under maintenance. Try again later. ***\n';

export async function startK0s(options: SimulatorOptions): Promise<K0sSimulator> {
  const simulator = new K0sSimulator(options);
  await simulator.listen();
  return simulator;
}

export class K0sSimulator implements Simulator {
  readonly faults = new Faults();
  readonly calls: Call[] = [];
  readonly world: World;
  /** The public keys that every host accepts, in SSH's wire format. */
  readonly authorizedKeys: Buffer[];
  /** Awaited before each connection and each command is served. */
  beforeReply: ((address: string) => unknown) | undefined;
  readonly #keys: z.infer<typeof keysSchema>;
  readonly #isDurable: boolean;
  readonly #machines = new Map<string, Machine>();
  readonly #oneAtATime = pLimit(1);
  readonly #sockets = new Set<Socket>();
  readonly #bastion = createServer({ noDelay: true }, (socket) => {
    this.#sockets.add(socket.on('close', () => this.#sockets.delete(socket)));
    serve(this, socket, [this.#keys.bastion]);
  });
  #port: number | undefined;

  constructor({ clock, folder }: SimulatorOptions) {
    this.world = new World(clock, this.faults, folder);
    this.#isDurable = folder !== undefined;
    const stored = new Records(keysSchema, folderIn(folder, 'keys'));
    this.#keys = stored.get('keys') ?? { id: 'keys', client: newKey(), bastion: newKey() };
    stored.save(this.#keys);
    this.authorizedKeys = [parsedKey(this.#keys.client).getPublicSSH()];
  }

  get connection(): Record<string, unknown> & { private_key: string; known_hosts: string } {
    return {
      kind: 'k0s',
      private_key: this.#keys.client,
      bastion: { address: '127.0.0.1', port: this.#port },
      known_hosts: knownHostsLine(`[127.0.0.1]:${this.#port}`, this.#keys.bastion),
      allowed_hosts: NETWORKS,
      release_url: RELEASE_URL,
    };
  }

  async listen(): Promise<void> {
    this.#port = await listen(this.#bastion);
    await writesEnded();
  }

  async close(): Promise<void> {
    for (const socket of this.#sockets) socket.destroy();
    await new Promise((resolve) => this.#bastion.close(resolve));
    await writesEnded();
  }

  clusters(): SimulatedCluster[] {
    return this.world.clusters.all().map(({ id, controlNodes }) => ({ id, name: controlNodes[0] ?? id }));
  }

  removeCluster(id: string): void {
    for (const host of this.world.hosts.all()) if (host.cluster === id) this.reinstall(host.id);
    this.world.clusters.remove(id);
  }

  actOutside(id: string, action: OutsideAction): string {
    return actOutside(this.world, this.#cluster(id), action, (host, path, content, mode) => {
      host.disk[path] = { mode, content: Buffer.from(content).toString('base64') };
      this.#machines.get(host.id)?.fs.writeFileSync(path, content, undefined, { mode });
    });
  }

  truthOf(id: string): ClusterTruth {
    return truthOf(this.world, this.#cluster(id));
  }

  host(address: string): HostState {
    const host = this.world.host(address);
    if (!host)
      throw new Error(`The sandbox has no host ${address}. Its hosts are in ${NETWORKS.join(' and ')}.`);
    return host;
  }

  /** Gives a host an empty disk. It keeps its SSH key, and its cluster is not told. */
  reinstall(address: string): void {
    this.world.hosts.save(Object.assign(this.host(address), emptyDisk()));
    this.#machines.delete(address);
  }

  async machine(address: string): Promise<Machine> {
    // The shell is loaded only once a host is used: it is most of the sandbox's weight.
    const { Machine } = await import('./machine.ts');
    const machine = this.#machines.get(address) ?? new Machine(this.host(address), this.world);
    this.#machines.set(address, machine);
    return machine;
  }

  /** The keys of the host at that address, if one is up. */
  async dial(address: string, port: number): Promise<string[] | undefined> {
    await this.beforeReply?.(address);
    // sshd has one way to be too busy or out of order: it does not take the connection.
    if (this.faults.take('throttle') ?? this.faults.take('unavailable')) return undefined;
    const host = port === 22 ? this.world.host(address) : undefined;
    return host && !host.isDown ? host.hostKeys : undefined;
  }

  /** Undefined cuts the connection instead of replying. */
  async execute(address: string, user: string, command: string, input: Buffer): Promise<Reply | undefined> {
    await this.beforeReply?.(address);
    return this.#oneAtATime(async () => {
      await this.#runDueJobs();
      const machine = await this.machine(address);
      if (machine.state.isDown) return undefined;
      const misleading = await this.#mislead(machine.state, command, input);
      if (misleading) {
        this.#log({ summary: `${user}@${address} read`, mutating: false, body: command, rejected: false });
        return misleading;
      }
      const before = machine.fs.changes;
      machine.user = user;
      const result = await machine.run(command, {}, input).finally(() => (machine.user = 'root'));
      const mutating = machine.fs.changes > before;
      const job = /^job=\S*?-(\S+)$/m.exec(input.toString('latin1'))?.[1];
      const summary = `${user}@${address} ${job ?? (mutating ? 'write' : 'read')}`;
      this.#log({ summary, mutating, body: command, rejected: result.exitCode !== 0 });
      if (mutating && this.#isDurable) await machine.save();
      if (mutating && this.faults.take('drop-reply')) return undefined;
      // just-bash decodes what is text, and leaves the rest as one character for each byte.
      const isBinary = result.stdout.startsWith('\x1f\x8b');
      return { ...result, stdout: Buffer.from(result.stdout, isBinary ? 'latin1' : 'utf8') };
    });
  }

  /** The reply that a fault puts in place of the command's. The command then has no effect. */
  async #mislead(host: HostState, command: string, input: Buffer): Promise<Reply | undefined> {
    const page = this.faults.take('foreign-page');
    if (page)
      return { stdout: Buffer.from(BANNER), stderr: '', exitCode: (page.status ?? 200) < 400 ? 0 : 1 };
    if (this.faults.take('empty-reply')) return { stdout: Buffer.alloc(0), stderr: '', exitCode: 0 };
    if (host.cluster === undefined || !this.faults.take('false-not-found')) return undefined;
    // The host as it would be without its disks. Whatever is written there is thrown away.
    const { Machine } = await import('./machine.ts');
    const result = await new Machine({ ...host, ...emptyDisk() }, this.world).run(command, {}, input);
    return { ...result, stdout: Buffer.from(result.stdout) };
  }

  #log(call: Call): void {
    this.calls.push(call);
    if (this.calls.length > CALLS_KEPT) this.calls.shift();
  }

  #cluster(id: string): Cluster {
    const cluster = this.world.clusters.get(id);
    if (!cluster) throw new SlipwayError('not-found', `The sandbox has no k0s cluster ${id}.`);
    return cluster;
  }

  /** Jobs go on whether or not their host can be reached. */
  async #runDueJobs(): Promise<void> {
    const { world } = this;
    const due = world.hosts
      .all()
      .flatMap((host) => host.jobs.filter(({ at }) => at <= world.clock.now()).map((job) => ({ host, job })))
      .sort((left, right) => left.job.at - right.job.at);
    for (const { host, job } of due) {
      const machine = await this.machine(host.id);
      world.jobTime = job.at;
      await machine.run(job.command).finally(() => (world.jobTime = undefined));
      host.jobs = host.jobs.filter((other) => other !== job);
      if (this.#isDurable) await machine.save();
    }
  }
}
