import type { Command } from 'commander';
import { SlipwayError } from '../../shared/model/errors.ts';
import type { HostKey } from '../../shared/model/services.ts';
import { ROUTES } from '../../shared/model/routes.ts';
import { action, type Context } from '../context.ts';
import { markOf } from '../render/status.ts';
import { facts, indent, paint, printable, scrub } from '../render/text.ts';
import { printProgress } from '../terminal.ts';
import { meeting, nameArgument } from './options.ts';

export function addTrustHost(program: Command): void {
  const { host, fingerprint } = ROUTES.trustHost.query.shape;
  program
    .command('trust-host')
    .description("Show a host's SSH key, and trust it in place of the pinned one")
    .addArgument(nameArgument())
    .argument('<host>', "the host's address, as in the manifest", meeting(host))
    .option(
      '--fingerprint <fingerprint>',
      'trust only this key, as SHA256:…; needed with --yes',
      meeting(fingerprint),
    )
    .action(action(trustHost));
}

async function trustHost(
  context: Context,
  name: string,
  host: string,
  { fingerprint: expected }: { fingerprint?: string },
): Promise<void> {
  const seen = await context.api.call(ROUTES.trustHost, { name, query: { host } });
  const { fingerprint } = seen;
  printProgress(`${renderKeys(scrub(seen))}\n`);
  if (expected !== undefined && expected !== fingerprint) throw anotherKey(seen, expected);
  if (seen.trusted)
    return context.print(seen, (key) => `${markOf('done')} This key of ${key.host} is already trusted.`);

  if (expected === undefined && !context.asks) {
    throw new SlipwayError(
      'invalid',
      "Nobody has checked this key, so it was not trusted. Read the fingerprint on the host's own console " +
        '(`ssh-keygen -lf /etc/ssh/ssh_host_TYPE_key.pub`), and pass it as --fingerprint, with --yes.',
    );
  }
  await context.confirm(printable(`trust the key that ${host} presents`));
  // The host is asked again, and may answer with yet another key.
  const key = await context.api.call(ROUTES.trustHost, { name, query: { host, fingerprint } });
  if (!key.trusted || key.fingerprint !== fingerprint) throw anotherKey(key, fingerprint);
  context.print(
    key,
    (shown) => `${markOf('done')} ${name} now trusts ${shown.fingerprint} for ${shown.host}.`,
  );
}

function renderKeys({ host, algorithm, fingerprint, pinned }: HostKey): string {
  const keys = facts({ Presents: `${fingerprint} (${algorithm})`, Pinned: pinned ?? 'none' });
  return `${paint('bold', host)}\n${indent(keys)}`;
}

function anotherKey({ host, fingerprint }: HostKey, expected: string): SlipwayError {
  return new SlipwayError(
    'refused',
    `${host} presents ${fingerprint}, not ${expected}, so nothing was trusted. ` +
      'Check that the fingerprint is of a key of the same type, and that nothing else answers at this address.',
  );
}
