/** `slipway serve`: the stack, its schedules and its HTTP front, kept in one folder. */
import { randomBytes } from 'node:crypto';
import { rm } from 'node:fs/promises';
import { userInfo } from 'node:os';
import { setTimeout as pause } from 'node:timers/promises';
import * as z from 'zod';
import { jsonResponse } from '../../functions/api/response.ts';
import type { Log } from '../../shared/engine/runtime.ts';
import { KINDS } from '../../shared/kinds/index.ts';
import { Clock } from '../../shared/model/clock.ts';
import { messageOf } from '../../shared/model/errors.ts';
import type { Kinds } from '../../shared/model/kind.ts';
import { parse } from '../../shared/model/validation.ts';
import { durably } from '../../shared/sdk/simulator/record-files.ts';
import { eventAppender } from './event-file.ts';
import { openFolderFiles } from './folder-files.ts';
import { folderSecrets } from './folder-secrets.ts';
import { checkHome } from './home-check.ts';
import type { Home } from './home.ts';
import { jsonLinesLog } from './log.ts';
import { WebhookNotifier } from './notifier.ts';
import { readIfPresent, writePrivateFile } from './private-files.ts';
import { connectSimulator, controlSandbox, startSimulators, toolFor, type Simulators } from './sandbox.ts';
import { listen, type FrontEnd } from './server.ts';
import { startStack } from './stack.ts';
import { readTemplate } from './template.ts';

export interface ServiceOptions {
  readonly home: Home;
  /** 0 picks a free one. */
  readonly port: number;
  /** @default - the built-in kinds */
  readonly kinds?: Kinds;
  readonly sandbox: boolean;
  /** The `check_targets` of the sandbox's connections. */
  readonly checkTargets?: readonly string[];
  readonly timeScale: number;
  /** Takes one line of JSON for each log record. */
  readonly log: (line: string) => void;
  /** A Slack-compatible webhook for the events that need a person. It is a credential. */
  readonly notifyUrl?: string;
  /** The dashboard, which belongs to the layer above. */
  readonly frontEnd?: FrontEnd;
}

export interface Service {
  readonly url: string;
  readonly token: string;
  readonly simulators: Simulators;
  readonly sandboxConnections: string[];
  /** Resolves with the reason if the service closes itself, as it does when the table cannot be written. */
  readonly failed: Promise<Error>;
  /** Open operations stay open, and go on at the next start. */
  close(): Promise<void>;
}

type Cleanup = () => unknown;

const userSchema = z.string().regex(/^[\w.@+-]{1,128}$/, 'must be a user name or an e-mail address');
const SHORTEST_SCHEDULE_MS = 200;
const EXPIRY_SWEEP_MS = 3_600_000;
/** Gives requests that hit a write error time to get their response before the connections close. */
const LAST_RESPONSES_MS = 250;

export async function startService(options: ServiceOptions): Promise<Service> {
  const cleanups: Cleanup[] = [];
  let closing: Promise<void> | undefined;
  const cleanUp = async (): Promise<void> => {
    for (const cleanup of cleanups.toReversed()) await cleanup();
  };
  const close = (): Promise<void> => (closing ??= cleanUp());
  return start(options, cleanups, close).catch(async (error: unknown) => {
    await close();
    throw error;
  });
}

/** `close` runs what this has added to `cleanups`, last first. */
async function start(
  options: ServiceOptions,
  cleanups: Cleanup[],
  close: Service['close'],
): Promise<Service> {
  const { home, timeScale, notifyUrl, kinds = KINDS } = options;
  const template = readTemplate();
  const clock = new Clock(timeScale);
  const log = jsonLinesLog(options.log);
  await checkHome(home, options);

  // The simulators close last, so that steps under way can finish their calls.
  let simulators: Simulators = {};
  cleanups.push(() => Promise.all(Object.values(simulators).map((simulator) => simulator.close())));

  let onTableFailure: ((error: Error) => void) | undefined;
  const tableFailure = new Promise<Error>((resolve) => (onTableFailure = resolve));
  const secrets = folderSecrets(home.secrets);
  const appendEvents = eventAppender(home.eventsFile);
  const notifier =
    notifyUrl === undefined ? undefined : new WebhookNotifier(notifyUrl, home.notifications, log);
  // Opening the table locks the folder, so nothing below can disturb a service that is already running.
  const stack = await startStack({
    template,
    tableFolder: home.table,
    onTableFailure,
    secrets,
    files: () => Promise.resolve(files),
    async publish(events) {
      // After a failure the engine publishes again. Queueing can be repeated and appending cannot, so it comes last.
      await notifier?.queue(events);
      await appendEvents(events);
    },
    // These checks ask AWS, with the credentials of whoever runs the service.
    checkServices: async () => (await import('../../functions/check-services.ts')).CHECK_SERVICES,
    toolFor: (name, connection) => toolFor(simulators, name, connection),
    kinds,
    clock,
    log,
    waitFor: (seconds) => (seconds * 1000) / timeScale,
    retryDelayMs: timeScale === 1 ? undefined : 10_000 / timeScale,
  });
  cleanups.push(() => stack.close());
  if (notifier) cleanups.push(notifier.start());
  const retentionDays = Number(template.functions[0]?.environment.BACKUP_RETENTION_DAYS);
  const files = await openFolderFiles(home.files, secrets, retentionDays);

  if (options.sandbox) simulators = await startSimulators(kinds, clock, home.sandbox);
  for (const [kind, simulator] of Object.entries(simulators))
    await connectSimulator(stack, kind, simulator, options.checkTargets);
  const sandboxConnections = Object.keys(simulators).map((kind) => `sandbox-${kind}`);

  let onStarted: (() => void) | undefined;
  const token = readIfPresent(home.tokenFile)?.trim() ?? randomBytes(32).toString('base64url');
  await writePrivateFile(home.tokenFile, `${token}\n`);
  const server = await listen({
    port: options.port,
    token,
    files,
    started: new Promise((resolve) => (onStarted = resolve)),
    frontEnd: options.frontEnd,
    async handle(request) {
      if (request.target.startsWith('/sandbox/')) return durably(() => controlSandbox(simulators, request));
      if (request.target === '/about')
        return jsonResponse(200, { user: userOf(request.headers), sandboxConnections });
      return stack.request({ ...request, caller: `local:${userOf(request.headers)}` });
    },
  });
  cleanups.push(() => server.close());
  await writePrivateFile(home.addressFile, JSON.stringify({ url: server.url, pid: process.pid }));
  // A disk that has turned read-only must not keep the rest from closing. Readers check the pid.
  cleanups.push(() => rm(home.addressFile, { force: true }).catch(() => undefined));

  for (const { everySeconds, functionArn, input } of template.schedules) {
    const everyMs = Math.max(SHORTEST_SCHEDULE_MS, (everySeconds * 1000) / timeScale);
    cleanups.push(repeat(everyMs, log, () => stack.invoke(functionArn, input)));
  }
  for (const store of [stack.database, files])
    cleanups.push(repeat(EXPIRY_SWEEP_MS, log, () => store.deleteExpired(clock.now())));

  const failed = tableFailure.then(async (error) => {
    await pause(LAST_RESPONSES_MS);
    // Closing may fail on the same disk, and the first error is the one to report.
    await close().catch(() => undefined);
    return error;
  });
  onStarted?.();
  return { url: server.url, token, simulators, sandboxConnections, failed, close };
}

/** The job also runs at once, which is what resumes the operations that the last stop interrupted. */
function repeat(everyMs: number, log: Log, job: () => Promise<unknown>): Cleanup {
  let isStopped = false;
  let underWay: Promise<unknown> | undefined;
  const runUnlessUnderWay = (): void => {
    underWay ??= job()
      .catch((error: unknown) => isStopped || log.warn('A scheduled job failed', { error: messageOf(error) }))
      .finally(() => (underWay = undefined));
  };
  runUnlessUnderWay();
  const timer = setInterval(runUnlessUnderWay, everyMs);
  return () => {
    isStopped = true;
    clearInterval(timer);
  };
}

/** Everyone on the machine shares one token, so the name is not verified. It distinguishes approver from author. */
function userOf(headers: Record<string, string>): string {
  return parse(userSchema.optional(), headers['x-slipway-user'], 'The X-Slipway-User header') ?? userName();
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container's user may have no entry in /etc/passwd.
    return String(process.getuid?.());
  }
}
