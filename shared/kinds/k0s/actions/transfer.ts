/** Sending files to hosts. A transfer goes on where the last one stopped, so it may outlast any number of steps. */
import { Readable } from 'node:stream';
import { done, pending, type Progress } from '../../../sdk/core.ts';
import { downloadUrl, uploadedBinary, verifyHash } from '../host/binary.ts';
import { UPLOADS } from '../host/layout.ts';
import { sh, type Script } from '../host/shell.ts';
import { listLabels } from '../messages.ts';
import { assertUploaded } from '../observe.ts';
import { fetchRelease, publishedHash } from '../releases.ts';
import type { HostFile } from '../spec/files.ts';
import { uploadsIn } from '../spec/uploads.ts';
import type { Machine } from '../survey.ts';
import type { StepRun } from './step-run.ts';

const AT_ONCE = 5;
/** Well within the host's lock and the step's time. */
const PART_SECONDS = 60;

export interface Transfer {
  readonly machine: Machine;
  /** Its name among the host's uploads. It begins with a hex digit, as an installation clears those away. */
  readonly name: string;
  /** Returns the content from its start, and a script that fails unless the file is whole. */
  open(): Promise<{ content: Readable; verify: (file: Script) => Script }>;
}

/** Sends those that their hosts lack. */
export async function transfer(run: StepRun, wanted: readonly Transfer[]): Promise<Progress> {
  const missing = wanted.filter(({ machine, name }) => !machine.facts.uploads.includes(name));
  if (missing.length === 0) return done;
  for (let at = 0; at < missing.length && (at === 0 || !run.isOvertime); at += AT_ONCE)
    await run.fleet.each(missing.slice(at, at + AT_ONCE), (each) => sendPart(run, each));
  const hosts = [...new Set(missing.map(({ machine }) => machine))];
  return pending(`Uploading ${missing.length} file(s) to ${listLabels(hosts)}.`);
}

export function filesToSend(run: StepRun, machine: Machine, files: readonly HostFile[]): Transfer[] {
  return [...new Set(uploadsIn(files))].map((hash) => fromStore(run, machine, hash));
}

export function binaryToSend(run: StepRun, machine: Machine, version: string): Transfer[] {
  const { host } = machine;
  const { connection, signal } = run.context;
  const name = uploadedBinary(host, version);
  if (name === undefined) return [];
  if (host.k0s_binary_path !== undefined) return [fromStore(run, machine, name)];
  const url = downloadUrl(machine, version, connection.release_url);
  async function open(): ReturnType<Transfer['open']> {
    const hash = host.k0s_sha256 ?? (await publishedHash(url, signal));
    return { content: await fetchRelease(url, signal), verify: (file) => verifyHash(file, hash, url) };
  }
  return [{ machine, name, open }];
}

function fromStore({ context }: StepRun, machine: Machine, hash: string): Transfer {
  async function open(): ReturnType<Transfer['open']> {
    await assertUploaded(context, hash);
    const content = await context.files.readUpload(hash);
    return { content, verify: (file) => verifyHash(file, hash, 'an upload') };
  }
  return { machine, name: hash, open };
}

/** The file gets its name only once it is verified, so one that is listed is whole. */
async function sendPart(run: StepRun, wanted: Transfer): Promise<void> {
  const { context, fleet } = run;
  const { host, facts } = wanted.machine;
  const path = `${UPLOADS}/${wanted.name}`;
  const draft = sh`${`${path}.part`}`;
  const offset = facts.partialUploads.get(wanted.name) ?? 0;
  const { content, verify } = await wanted.open();

  let hasEnded = false;
  async function* part(): AsyncGenerator<Buffer> {
    const timeUp = AbortSignal.timeout(PART_SECONDS * 1000);
    let position = 0;
    for await (const chunk of content as AsyncIterable<Buffer>) {
      position += chunk.length;
      if (position <= offset) continue;
      yield chunk.subarray(Math.max(0, offset - position + chunk.length));
      if (timeUp.aborted) return;
    }
    hasEnded = true;
  }
  // A connection that was cut may have written a little more since the probe.
  const append = sh`set -e; mkdir -p ${UPLOADS}; chmod 700 ${UPLOADS}
    ${offset === 0 ? sh`cat > ${draft}` : sh`truncate -s ${offset} ${draft}; cat >> ${draft}`}`;
  const keep = sh`set -e; { ${verify(draft)}
    } >&2; mv -f ${draft} ${path}`;
  await context
    .send(async () => {
      await fleet.upload(host, append, Readable.from(part(), { objectMode: false }));
      if (hasEnded) await fleet.upload(host, keep, Readable.from([]));
    })
    .finally(() => content.destroy());
  run.hasNews ||= hasEnded;
}
