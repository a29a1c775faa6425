/** The synthesized stack and its vendors, with every call between them parked by the scheduler. */
import http from 'node:http';
import { InvokeCommand } from '@aws-sdk/client-lambda';
import { ListExecutionsCommand } from '@aws-sdk/client-sfn';
import { jsonLinesLog } from '../../../infra/local/log.ts';
import { startStack, type LocalStack } from '../../../infra/local/stack.ts';
import { readTemplate } from '../../../infra/local/template.ts';
import { SIMULATORS } from '../../support/simulators.ts';
import { KINDS } from '../../../shared/kinds/index.ts';
import { Clock } from '../../../shared/model/clock.ts';
import { kindNamed, load, withSchemas, type Kind } from '../../../shared/model/kind.ts';
import { MemoryCheckServices } from '../../../infra/testing/memory-check-services.ts';
import { MemoryFileStore } from '../../../infra/testing/memory-files.ts';
import type { ApiCall, History } from '../history.ts';
import { Account } from './account.ts';
import { Aws } from './aws.ts';
import { Chance } from './chance.ts';
import { Globals } from './globals.ts';
import { profileOf, type Profile } from './kinds.ts';
import { Network } from './network.ts';
import { Scheduler } from './scheduler.ts';
import { secretStore } from './secrets.ts';
import { Trace } from './trace.ts';

const CLUSTERS = ['east', 'west'];
/** The simulators' work takes seconds. This stretches it over several polls. */
export const VENDOR_PACE = 1 / 3;

export class World {
  readonly profile: Profile;
  /** People mostly upgrade, and troubles are fewer. On other days, too few upgrades get as far as a soak or a second hop. */
  readonly isReleaseDay: boolean;
  readonly scheduler: Scheduler;
  readonly trace: Trace;
  readonly aws: Aws;
  readonly accounts: Account[] = [];
  /** Someone else's account at the same vendor. */
  stranger!: Account;
  history!: History;
  stack!: LocalStack;
  /** Each one raises the driver's `version`. */
  redeploys = 0;
  readonly #seed: number;
  readonly #template = readTemplate();
  readonly #globals = new Globals();
  readonly #network = new Network();

  constructor(seed: number) {
    this.#seed = seed;
    const { profile, turn } = profileOf(seed);
    this.profile = profile;
    this.isReleaseDay = turn % 2 === 1;
    this.scheduler = new Scheduler(this.chance('scheduler'));
    this.trace = new Trace(this.scheduler);
    this.aws = new Aws(this.scheduler, this.chance('aws'), this.trace);
  }

  chance(stream: string) {
    return new Chance(this.#seed, stream);
  }

  async open() {
    // These take real time, so they come before the clock is replaced.
    this.stack = await this.#startStack(await this.#redeployableKind());
    await this.aws.bypassed(() => this.#warmUpClients());
    this.#globals.useClock(this.scheduler);
    this.#globals.useChance(this.chance('process'));
    this.#globals.emptyCachesAfterwards();
    this.#globals.replace(http, this.#network.http);

    for (const name of CLUSTERS) this.accounts.push(await this.#openAccount(name));
    this.stranger = await this.#openAccount('stranger');
    const clusters = this.accounts.map(({ history }) => history);
    this.history = { clusters, requests: [], rollouts: [], unfinished: [], secrets: new Set(), visible: [] };
  }

  /** Whatever is still parked is never woken. */
  async close() {
    this.#globals.restore();
    await this.stack.database.close({ isClean: false });
  }

  async request(caller: string, method: string, path: string, document?: unknown): Promise<ApiCall> {
    const sentAt = this.scheduler.now;
    const body = Buffer.from(JSON.stringify(document) ?? '');
    const reply = await this.stack.request({ method, target: `/v1/${path}`, headers: {}, body, caller });
    const status = reply.statusCode;
    const sent = { sentAt, caller, method, path, document: structuredClone(document) };
    return { ...sent, at: this.scheduler.now, status, body: JSON.parse(reply.body) };
  }

  tick() {
    return this.stack.invoke(this.#template.schedules[0].functionArn, {});
  }

  /** An SDK client reads files at its first call. The scheduler would not wait for that, and replays would differ. */
  async #warmUpClients() {
    const { sfn, lambda } = this.stack.clients;
    await sfn.send(new ListExecutionsCommand({ stateMachineArn: 'none' }));
    await lambda.send(new InvokeCommand({ FunctionName: 'none', InvocationType: 'Event', Payload: '{}' }));
  }

  /** Its parts are loaded now, as the scheduler would not wait for an import either. */
  async #redeployableKind(): Promise<Kind> {
    const kind = await withSchemas(kindNamed(KINDS, this.profile.kind));
    const driver = await load(kind.driver);
    return { ...kind, driver: async () => ({ ...driver, version: driver.version + this.redeploys }) };
  }

  #startStack(kind: Kind) {
    const clock = new Clock(1, () => this.scheduler.now);
    const files = new MemoryFileStore(clock);
    const show = (value: unknown) => void this.history.visible.push(JSON.stringify(value));
    return startStack({
      template: this.#template,
      clock,
      kinds: [kind],
      secrets: secretStore(this.aws, this.scheduler),
      files: async () => files,
      checkServices: async () => new MemoryCheckServices(),
      log: jsonLinesLog((line) => {
        show(line);
        this.trace.detail(`log ${line.split(String.raw`\n`)[0].trim()}`);
      }),
      publish: (events) => this.aws.call('events put', async () => show(events)),
      toolFor: (tool, connection) =>
        (this.accounts.find(({ name }) => name === connection) ?? this.stranger).simulator.tools![tool],
      waitFor: (seconds) => seconds * 1000,
      interceptAws: this.aws.intercept,
      intercept: async (name, event, invoke) => {
        const result = await invoke();
        show(name === 'api' ? result : [event, result]);
        if (name === 'step') this.trace.detail(`step → ${JSON.stringify(result)}`);
        return result;
      },
    });
  }

  async #openAccount(name: string) {
    const clock = new Clock(VENDOR_PACE, () => this.scheduler.now);
    const simulator = await SIMULATORS[this.profile.kind]({ clock });
    const setup = this.profile.prepare?.(simulator, this.chance('vendor setup'));
    if (CLUSTERS.includes(name)) {
      if (setup) this.trace.note(`${name}'s vendor ${setup}`);
      this.profile.adoption?.make(simulator, name);
    }
    const chance = this.chance(`application ${name}`);
    const account = new Account(name, this.profile, simulator, this.scheduler, chance, this.trace);
    this.#network.route(account.application.url, account.application.carry);
    this.#network.route(String(simulator.connection.endpoint), account.carry);
    account.noteTruth();
    return account;
  }
}
